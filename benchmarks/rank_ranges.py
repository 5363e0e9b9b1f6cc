"""On how many simulated boards every row's range of ranks holds its true place.

python benchmarks/rank_ranges.py [--boards N] [CASE ...]

The noise is that of the published rows on shoes: a draw of 100 votes moves all rows together by
0.048, and each by 0.031 on its own.
"""

import argparse
from functools import partial

import numpy as np

from garbench.reporting.boards.differences import Draw, Seeds
from garbench.reporting.boards.leaderboard import Leaderboard, ranked
from garbench.reporting.boards.pooling import pooled
from garbench.reporting.boards.rows import Row
from garbench.storage.results import Board, Result

METRIC, DRAW_NOISE, OWN_NOISE = "win_rate", 0.048, 0.031
# Those of the 24 published rows on open shoes with every vote, in thousandths.
PUBLISHED = [8, 4, 4, 2, 2, 1, 2, 6, 36, 8, 17, 10, 12, 4, 4, 1, 3, 13, 10, 1, 4, 12, 9, 6]


def board_of(task, values, votes=None):
    """Each row has a list of values."""
    terms = {"dataset": "simulated", "attr": task, "sort_by": METRIC, "quality": "fd"}
    board = Board.model_construct(key=task, votes=votes, rankers={}, **terms)
    blank, rows = Result.model_construct(key=task, board=board, method=""), []
    for name, own in enumerate(values):
        draws = [Draw(task, n) for n in range(len(own))]
        runs = [{"method": str(name), "seed": d.seed} for d in draws]
        scores = dict(zip(draws, own, strict=True))
        results = [blank.model_copy(update=run) for run in runs]
        metrics = {METRIC: Seeds.over(scores).estimate}
        rows.append(Row(results, metrics, str(name), scores={METRIC: scores}))
    return Leaderboard(board, task, rows, {METRIC: "higher"}, METRIC)


def unpaired(rng, truths, noises, seeds=3):
    rows = np.broadcast(truths, noises, seeds)
    return ranked(board_of("task", [rng.normal(*row).tolist() for row in rows]))


def benchmark(rng, truths, noises=1, tasks=(1,) * 6, falls=0):
    """Six draws of each task. `noises` and `tasks` multiply a row's own noise.

    A row is better on some tasks and directions than on others, by as much as its noise. With
    the chance `falls`, a run is flagged, and scores 0.3 less.
    """
    shape = len(tasks), len(truths), 6
    suits = rng.normal(0, OWN_NOISE, (*shape[:2], 2)).repeat(3, 2)
    values = np.array(truths)[:, None] + suits - suits.mean((0, 2), keepdims=True)
    values += rng.normal(0, DRAW_NOISE, (len(tasks), 1, 6)) - 0.3 * (rng.random(shape) < falls)
    values += rng.normal(0, OWN_NOISE, shape) * np.outer(tasks, noises)[..., None]
    ways = {"": values[..., :3], "not-": values[..., 3:]}
    boards = {f"{way}{n}": own.tolist() for way in ways for n, own in enumerate(ways[way])}
    return pooled([board_of(name, own, 100) for name, own in boards.items()], "")


def tiers(rows, size, gap):
    return [gap * (row // size) for row in range(rows)]


# Each has its simulation, the rows' true scores, and the simulation's other settings.
CASES = {
    "pooled-tied": (benchmark, [0] * 15, {}),
    "pooled-two": (benchmark, [0] * 2, {}),
    "pooled-three-ties": (benchmark, tiers(15, 5, 0.1), {}),
    "pooled-apart": (benchmark, tiers(15, 1, 0.01), {}),
    # On the benchmark, gp-tilt's runs vary by 0.026, and rwr's by 0.061.
    "pooled-measured-tied": (benchmark, [0] * 10, {"noises": [0.85, 2] * 5}),
    "pooled-measured-ties": (benchmark, tiers(10, 2, 0.02), {"noises": [0.85, 2] * 5}),
    "pooled-noisy-rows": (benchmark, [0] * 10, {"noises": [10] * 3 + [1] * 7}),
    "pooled-noisy-ties": (benchmark, tiers(12, 3, 1), {"noises": [5, 1, 1] * 4}),
    "pooled-noisy-task": (benchmark, [0] * 10, {"tasks": [3] + [1] * 5}),
    "pooled-flagged-runs": (benchmark, [0] * 10, {"falls": 0.05}),
    "pooled-two-tasks": (benchmark, [0] * 10, {"tasks": [1, 1], "noises": [3] * 3 + [1] * 7}),
    "unpaired-tied": (unpaired, [0] * 24, {"noises": PUBLISHED}),
    "unpaired-three-ties": (unpaired, tiers(24, 8, 1000), {"noises": PUBLISHED}),
    "unpaired-apart": (unpaired, tiers(24, 1, 15), {"noises": PUBLISHED}),
    "unpaired-two": (unpaired, [0] * 2, {"noises": [1, 6]}),
    "unpaired-three": (unpaired, [0] * 3, {"noises": [1, 1, 6]}),
    "unpaired-noisy-rows": (unpaired, [0] * 10, {"noises": [10] * 3 + [1] * 7}),
    "unpaired-two-noisy-of-24": (unpaired, [0] * 24, {"noises": [10] * 2 + [1] * 22}),
    "unpaired-two-seeds": (unpaired, [0] * 10, {"noises": [10] * 3 + [1] * 7, "seeds": 2}),
    "unpaired-unequal-seeds": (unpaired, [0] * 4, {"noises": [3, 1] * 2, "seeds": [2, 8, 3, 10]}),
}


def holds(row, truths):
    own = truths[int(row.name)]
    best, worst = 1 + sum(other > own for other in truths), sum(other >= own for other in truths)
    return row.ranks[0] <= best and worst <= row.ranks[1]


def boards_that_hold(case, boards):
    simulation, truths, settings = CASES[case]
    draw = partial(simulation, np.random.default_rng(0), truths, **settings)
    return sum(all(holds(row, truths) for row in draw().rows) for _ in range(boards))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=2000)
    parser.add_argument("cases", nargs="*", help=f"Of {', '.join(CASES)}.")
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}.")
    for case in given.cases or CASES:
        print(f"{case}: {boards_that_hold(case, given.boards) / given.boards:.1%}", flush=True)
