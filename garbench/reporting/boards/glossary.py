"""What the installed plugins say of themselves: their names in print, and what they do."""

import inspect
import sys

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.storage.results import Board, Result
from garbench.storage.rules import AT_BUDGET, BUDGET, WIN_RATE

_REFERENCES = {
    "real": "For scale: real pictures, unpicked.",
    "real-top": "For scale: the most preferred of the real pictures.",
    "real-blurred": "For scale: real pictures, blurred, which mark poor quality.",
    "ceiling": "For scale: the most that the drift allows, if the judge itself picks.",
}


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
    """From the docstring of the metric that gives it."""
    if column in leaderboard.parts:
        boards = " and ".join(each.name for each in leaderboard.parts[column])
        return f"{leaderboard.ranked_by} on {boards}."
    if column == AT_BUDGET:
        return f"{WIN_RATE}, or past {BUDGET:g} nats that of a mix with the base."
    results = (result for row in leaderboard.rows for result in row.results)
    found = (name for r in results for name, m in r.measurements.items() if column in m.directions)
    return _summary(_plugin("metric", source := next(found))) or f"From the metric {source}."


def method_words(result: Result) -> tuple[str, str]:
    """What it does, by its docstring, and where it is from, by its module's and its package."""
    if result.kind == "reference":
        return _REFERENCES.get(result.method, ""), ""
    plugin = _plugin("method", result.method) if result.kind == "method" else None
    in_a_file = plugin and plugin.__module__ != "__main__"
    source = _summary(sys.modules.get(plugin.__module__)) if plugin and in_a_file else ""
    package = "" if result.package.startswith("garbench ") else result.package
    return _summary(plugin), " ".join(filter(None, [source, package]))


def dataset_words(board: Board) -> tuple[str, str]:
    """What its pictures are, and what people were asked of them, if it says."""
    plugin = _plugin("dataset", board.options.get("dataset", {}).get("name", board.dataset))
    questions = getattr(plugin, "questions", {})
    data = _summary(plugin) if questions else f"The pictures are those of {board.dataset}."
    return data, questions.get(board.attr, "")


def _summary(documented: object) -> str:
    """The first paragraph of its own docstring."""
    text = inspect.cleandoc(documented.__doc__ or "") if documented else ""
    return " ".join(text.partition("\n\n")[0].split())


def _plugin(kind: str, name: str) -> type | None:
    from garbench.planning.registry import installed  # with torch, which the terminal is spared

    return installed().known(kind).get(name)
