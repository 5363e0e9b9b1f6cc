"""The lines under a board: what it found, and on which terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from garbench.reporting.boards.differences import MOST_SEEDS
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.names import PUBLISHED
from garbench.reporting.boards.numbers import OLD, rank_text
from garbench.reporting.boards.people import people_lines
from garbench.reporting.boards.rows import Row
from garbench.storage.results import BASE_SAMPLES
from garbench.storage.rules import (
    ABOVE_CEILING,
    AT_BUDGET,
    BLURRED,
    BUDGET,
    POOR,
    PRECISION,
    SHARP,
    WIN_RATE,
)

_RECIPE = "Batch size {batch_size:,}; ema {ema:g}; preferred fraction {preferred_fraction:g}."


def findings(leaderboard: Leaderboard, timed: bool = True) -> list[str]:
    """Who won, whether that is real, and whatever else a reader must not miss."""
    board, rows, lines = leaderboard.board, leaderboard.rows, doubts(leaderboard)
    if leaderboard.parts:
        tasks = len(leaderboard.parts)
        both = " in both directions" * (len(leaderboard.singles) > tasks)
        mean = f"A row's score is its mean over {tasks} task{'s' * (tasks > 1)}{both}."
        lines.append(f"{mean} Rows are compared run by run, on the same draws.")
    if leaderboard.has_budget:
        lines.append(
            f"Ranked by {AT_BUDGET}, the {WIN_RATE} at {BUDGET:g} nats of drift: a row that drifts "
            "further is mixed with the base."
        )
    if board.dataset == BASE_SAMPLES:
        lines.append("There is no dataset: the base's own samples stand for the real images.")
    if board.self_judged:
        guards = "the drift budget and the flags" if leaderboard.has_budget else "the flags"
        lines.append(f"Only {guards} guard against gaming the reward. Add a --judge.")
    if leaderboard.tie_from is not None:
        tied = sum(map(leaderboard.ties_at_top, rows))
        lines.append(
            f"The first {tied} tie at the top of {leaderboard.ranked_by}'s scale, so "
            f"{board.quality} ranks them."
        )
    lines += _certainty(leaderboard)
    lines += marks(leaderboard, leaderboard.shown)
    if any(map(cost_mark, leaderboard.shown)):
        lines.append("×N: a sample costs N times as much as one from the base.")
    raised = {flag for row in leaderboard.shown for flag in row.board_flags}
    if ABOVE_CEILING in raised:
        lines.append(f"{ABOVE_CEILING}: it wins more than the budget allows, so it hides drift.")
    if POOR in raised:
        lines.append(
            f"poor: its {board.quality} is nearer to {BLURRED}'s than to {SHARP}'s, and its "
            f"{PRECISION} is lower than {SHARP}'s."
        )
    lines += _missed_aims(leaderboard.shown)
    lines += people_lines(leaderboard)
    if own := [f"{row.name} ranks {rank_text(row)}" for row in leaderboard.own if row.rank]:
        last = sum(row.rank is not None for row in rows)
        lines.append("; ".join([f"Your {own[0]} of {last}", *own[1:]]) + ".")
    if rewards_blur(leaderboard):
        lines.append(
            f"This judge rewards blur (see real-blurred): read {board.quality} beside "
            f"{board.sort_by}, and look at the samples."
        )
    if timed and len(hardware := _hardware(leaderboard)) > 1:
        lines.append(f"Times are not comparable: they come from {len(hardware)} kinds of hardware.")
    return lines


def doubts(leaderboard: Leaderboard, rows: Sequence[Row] = ()) -> list[str]:
    """The board's, and the warnings about these rows, or else about the shown ones."""
    rows, about = rows or leaderboard.shown, defaultdict(list)
    for row in dict.fromkeys(rows):
        for text in row.warnings:
            about[text].append(row.label)
    every = len(set(rows))
    return leaderboard.board.doubts + [
        text if len(names) == every else f"{', '.join(names)}: {text}"
        for text, names in about.items()
    ]


def marks(leaderboard: Leaderboard, rows: Sequence[Row]) -> list[str]:
    """How to read these rows' drifts and names."""
    drift = leaderboard.board.drift
    lines = {
        f"{drift} is a lower bound: the drift that the samples show.": drift in leaderboard.columns,
        f"{PUBLISHED} marks a published row.": any(row.label != row.name for row in rows),
        f"{OLD} marks an earlier version of {drift}, which may miss drift that today's finds. "
        "Run such a row again before you compare it.": any(row.old_drift for row in rows),
    }
    return [line for line, applies in lines.items() if applies]


def cost_mark(row: Row) -> str:
    cost = row.cost_over_base or 1
    return f" ×{round(cost, 0 if cost >= 10 else 1):g}" if cost > 1 else ""


def terms(leaderboard: Leaderboard) -> list[str]:
    """With the details that names leave out."""
    lines = [f"It pools {each.name} ({each.board.key[:8]})." for each in leaderboard.singles]
    lines = lines if leaderboard.parts else _conditions(leaderboard)
    if hardware := _hardware(leaderboard):
        lines.append(f"Times come from {', '.join(hardware)}.")
    for row in leaderboard.rows:
        first = row.first
        details = [first.variant] * (first.variant not in row.name)
        details += [f"code {first.code[:6]}"] * (" #" in row.name)
        lines += [f"{row.label}: {'; '.join(details)}."] * bool(details)
    return [*lines, f"The board's key is {leaderboard.board.key[:8]}."]


def _conditions(leaderboard: Leaderboard) -> list[str]:
    board, rows = leaderboard.board, leaderboard.rows
    precision = "" if board.precision == "float32" else f" in {board.precision}"
    # Defaults on a base, and a published row's options, may come from trials that no row records.
    maybe_tuned = board.base or any(row.first.trials or row.published for row in rows)
    tuning = "" if maybe_tuned else " Methods are untuned."
    lines = [
        f"{board.steps:,} steps on {board.backbone}{precision}; preferences: {board.preferences}; "
        f"{board.samples:,} samples.{tuning}",
        f"Distances: {board.encoder} features, to {board.reference}.",
        *(f"{role}: {r.name} {r.weights[:8]}, {r.summary}." for role, r in board.rankers.items()),
    ]
    if board.preferred_fraction:  # the first release did not record it
        lines.insert(1, _RECIPE.format(**dict(board)))
    if board.base:
        lines.append(f"Every method starts from the base {board.base}.")
    if board.votes:
        lines.append(
            f"Each seed has its own draw of {board.votes:,} votes, and its own proxy, of which one "
            "is named here. Rows with the same seeds are compared draw by draw."
        )
    if board.queries is not None:
        lines.append(f"Each may have the proxy score {board.queries:,} images.")
    if board.target_shares:
        lines.append(f"Target shares: {', '.join(f'{s:.3g}' for s in board.target_shares)}.")
    return lines


def seed_counts(leaderboard: Leaderboard) -> list[int]:
    return sorted({len(row.seeds) for each in leaderboard.singles for row in each.shown} - {0})


def rewards_blur(leaderboard: Leaderboard) -> bool:
    """Whether blurring the real images gains over half of what picking the preferred ones does."""
    metric = leaderboard.board.sort_by
    means = {
        row.first.method: row.metrics[metric].mean
        for row in leaderboard.rows
        if row.is_reference and metric in row.metrics
    }
    # A distance from a target mix says nothing of what the judge prefers.
    if leaderboard.board.target_shares or not means.keys() >= {"real", "real-top", "real-blurred"}:
        return False
    by_picking, by_blur = (means[name] - means["real"] for name in ("real-top", "real-blurred"))
    return by_picking != 0 and by_blur / by_picking > 0.5


def _certainty(leaderboard: Leaderboard) -> Iterator[str]:
    counts, best = seed_counts(leaderboard), leaderboard.best
    if several := [str(count) for count in counts if count > 1]:
        ranges = any(row.ranks and row.ranks[0] < row.ranks[1] for row in leaderboard.shown)
        each = " on each board" * bool(leaderboard.parts)
        yield f"± is the 95% interval over {' or '.join(several)} seeds{each}" + (
            ", and a rank spans the places that they cannot rule out." if ranges else "."
        )
    if 1 in counts:
        yield "A row with one seed has no interval, so its rank (?) may be luck" + (
            ", and it moves no range." if several else "."
        )
    tested = [row for row in leaderboard.rows if row.near_best is not None]
    if not (best and tested):
        return
    if not (close := [row for row in tested if row.near_best]):
        yield f"The lead of {best.label} over each ranked row with ± is significant."
        return
    metric = leaderboard.decider(rival := close[0])
    pair = f"{rival.label} from {best.label}"
    if seeds := (gap := leaderboard.difference(rival, best, metric)).seeds_to_settle:
        more = seeds - min(gap.first.number, gap.second.number)
        yield f"About {more} more seed{'s' * (more > 1)} each would tell {pair}."
    else:
        yield f"Even {MOST_SEEDS} seeds each would hardly tell {pair}."


def _missed_aims(rows: Sequence[Row]) -> list[str]:
    missed = {row: sum(r.misses_aim for r in row.finished) for row in rows}
    named = [
        row.label + f" ({count} of {len(row.finished)} runs)" * (count < len(row.finished))
        for row, count in missed.items()
        if count
    ]
    return [f"Not brought to the --drift that was asked for: {', '.join(named)}."] * bool(named)


def _hardware(leaderboard: Leaderboard) -> list[str]:
    return sorted({name for row in leaderboard.rows for name in row.hardware})
