"""Made-up results, for the tests of boards and their views."""

from garbench.core.digest import digest
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.storage.results import Board, Measurement, RankerReport, Result

BOARD = Board(
    key="0123456789abcdef",
    **{"dataset": "utzap", "attr": "open", "preset": "quick"},
    **{"preferences": "proxy", "backbone": "dcgan", "encoder": "x", "reference": "x"},
    **dict.fromkeys(("steps", "batch_size", "ema", "samples"), 1),
    **{name: {} for name in ("rankers", "facts", "options")},
    conditional=False,
    precision="float32",
    classes=None,
    target_shares=None,
    sort_by="win_rate",
    quality="fd",
)
CLASSIFIER = RankerReport(name="x", weights="x", accuracy=1, tested_on=1, unit="labels")


def board_with(**changes):
    return BOARD.model_copy(update={"key": digest(changes), **changes})


def result(method, win_rate, seed=0, flags=(), version="1", board=BOARD, values=(), **more):
    values = {"win_rate": win_rate, **dict(values)}
    directions = {k: "higher" if k == "win_rate" else "lower" for k in values if "/" not in k}
    found = Measurement(version=version, values=values, directions=directions, flags=flags)
    key = digest(method, seed, more)
    return Result(key=key, board=board, method=method, seed=seed, measurements={"m": found}, **more)


def seeds(method, win_rates, fds=None, **more):
    pairs = zip(win_rates, fds or [400 + 10 * n for n in range(len(win_rates))], strict=True)
    return [result(method, w, n, values={"fd": fd}, **more) for n, (w, fd) in enumerate(pairs)]


def leaderboard(*results, published=()):
    [found] = make_leaderboards(results, published)
    return found


def rows(*results):
    return leaderboard(*results).rows
