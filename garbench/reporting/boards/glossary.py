"""What the installed plugins say of themselves: their names in print, and what they measure."""

import inspect

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.storage.rules import AT_BUDGET, BUDGET, WIN_RATE


def display_name(kind: str, name: str) -> str:
    """A subclass does not inherit its parent's."""
    if (kind, name) == ("metric", AT_BUDGET):
        return f"At {BUDGET:g} nats"
    plugin = _plugin(kind, name)
    declared = vars(plugin).get("display_name") if plugin else None
    if isinstance(declared, str):
        return declared
    return name.replace("_", " ").capitalize() if kind == "metric" else name


def meaning(leaderboard: Leaderboard, column: str) -> str:
    """The first line of the docstring of the metric that gives it."""
    if column == AT_BUDGET:
        return f"{WIN_RATE}, or past {BUDGET:g} nats that of a mix with the base."
    results = (result for row in leaderboard.rows for result in row.results)
    found = (name for r in results for name, m in r.measurements.items() if column in m.directions)
    plugin = _plugin("metric", source := next(found))
    said = inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0] if plugin else ""
    return said or f"From the metric {source}."


def _plugin(kind: str, name: str) -> type | None:
    from garbench.planning.registry import installed  # with torch, which the terminal is spared

    return installed().known(kind).get(name)
