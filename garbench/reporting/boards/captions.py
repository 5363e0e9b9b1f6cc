"""The lines under a board: what it found, and on which terms."""

from collections.abc import Iterator

from garbench.reporting.boards.differences import MOST_SEEDS
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.people import people_lines

NEAR_BEST = "≈"
_RECIPE = "Batch size {batch_size:,}; ema {ema:g}; preferred fraction {preferred_fraction:g}."


def findings(leaderboard: Leaderboard) -> list[str]:
    """Who won, whether that is real, and whatever else a reader must not miss."""
    board, rows, lines = leaderboard.board, leaderboard.rows, list[str]()
    if leaderboard.ceiling is not None:
        tied = sum(map(leaderboard.at_ceiling, rows))
        lines.append(
            f"The first {tied} tie at the ceiling of {leaderboard.ranked_by}, so {board.quality} "
            "ranks them."
        )
    lines += _certainty(leaderboard)
    lines += people_lines(leaderboard)
    if any(row.published and row.rank for row in rows):
        last = sum(row.rank is not None for row in rows)
        own = [f"{row.name} ranks {row.rank}" for row in rows if row.rank and not row.published]
        lines += ["; ".join([f"Your {own[0]} of {last}", *own[1:]]) + "."] if own else []
    if rewards_blur(leaderboard):
        lines.append(
            f"This judge rewards blur (see real-blurred): read {board.quality} beside "
            f"{board.sort_by}, and look at the samples."
        )
    if len(hardware := _hardware(leaderboard)) > 1:
        lines.append(f"Times are not comparable: they come from {len(hardware)} kinds of hardware.")
    return lines


def terms(leaderboard: Leaderboard) -> list[str]:
    """With the details that names leave out."""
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
    if board.queries is not None:
        lines.append(f"Each may have the proxy score {board.queries:,} images.")
    if board.target_shares:
        lines.append(f"Target shares: {', '.join(f'{s:.3g}' for s in board.target_shares)}.")
    if hardware := _hardware(leaderboard):
        lines.append(f"Times come from {', '.join(hardware)}.")
    for row in rows:
        first = row.first
        details = [first.variant] * (first.variant not in row.name)
        details += [f"code {first.code[:6]}"] * (" #" in row.name)
        lines += [f"{row.name}: {'; '.join(details)}."] * bool(details)
    return [*lines, f"The board's key is {board.key[:8]}."]


def seed_counts(leaderboard: Leaderboard) -> list[int]:
    return sorted({len(row.seeds) for row in leaderboard.shown} - {0})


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
        yield f"± is the 95% interval over {' or '.join(several)} seeds."
    if 1 in counts:
        yield "A row with one seed has no interval, so its rank may be luck."
    tested = [row for row in leaderboard.rows if row.near_best is not None]
    if not (best and tested):
        return
    if not (close := [row for row in tested if row.near_best]):
        yield f"The lead of {best.name} over each ranked row with ± is real."
        return
    yield f"{NEAR_BEST} marks a row that the seeds cannot tell from the first."
    metric = leaderboard.decider(rival := close[0])
    if seeds := leaderboard.difference(rival, best, metric).seeds_to_settle:
        more = seeds - min(len(rival.seeds), len(best.seeds))
        yield f"For {rival.name}, about {more} more seed{'s' * (more > 1)} each would settle it."
    else:
        yield f"For {rival.name}, even {MOST_SEEDS} seeds each would hardly settle it."


def _hardware(leaderboard: Leaderboard) -> list[str]:
    return sorted({name for row in leaderboard.rows for name in row.hardware})
