"""The state of MLflow's runs page: its order, its columns and its charts.

The UI applies a saved view only as its link is followed, and shows no metric after a reload. So
the names of rows and trials begin with their numbers. tests/views/test_ui.py holds this to the UI.
"""

import json
from collections.abc import Sequence
from typing import Any

from garbench.storage.results import CURVE
from garbench.tracking.runs import safe_key

VIEW = "garbench"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
_LINE = {"xAxisKey": "step", "range": {}, "lineSmoothness": 0, "useGlobalLineSmoothing": False}
_TAG_WIDTHS = {"ranks": 80, "best": 80, "flags": 130, "options": 320, "error": 480}
_WIDTHS = {"attributes.`Run Name`": 250} | {f"tags.`{k}`": v for k, v in _TAG_WIDTHS.items()}


def address(experiment: str | None) -> str:
    """Of an experiment's view, or of their list. The UI would open on its GenAI pages."""
    page = f"/{experiment}/runs?viewStateShareKey={VIEW}&" if experiment else "?"
    return f"#/experiments{page}workflowType=machine_learning"


def board_view(headline: Sequence[str]) -> str:
    # What fits beside the panel that MLflow opens on a first visit comes first.
    first, others = map(_metric, headline[:1]), map(_metric, headline[1:])
    columns = ["tags.`ranks`", *first, "tags.`flags`", "tags.`error`", *others]
    charts = [("BAR", name) for name in headline]
    order = {"orderByKey": _metric("rank"), "orderByAsc": True}
    return _view("Leaderboard", [*columns, _metric("seconds")], charts, order)


def seeds_view(headline: Sequence[str], curves: Sequence[str]) -> str:
    columns = [*map(_metric, headline), "tags.`flags`", _metric("seconds"), "tags.`error`"]
    return _view("Seeds", columns, [("LINE", CURVE + name) for name in curves], {})


def tuning_view(headline: Sequence[str]) -> str:
    columns = ["tags.`best`", "tags.`passed_over`", *map(_metric, headline), "tags.`options`"]
    charts = [("BAR", name) for name in headline]
    return _view("Studies", [*columns, "tags.`error`"], charts, {})


def _view(
    name: str, columns: list[str], charts: list[tuple[str, str]], more: dict[str, Any]
) -> str:
    cards = [
        {"uuid": f"{VIEW}-{index}", "type": kind, "metricKey": safe_key(metric)}
        | {"metricSectionId": VIEW, "deleted": False, "isGenerated": False}
        | (_LINE if kind == "LINE" else {})
        for index, (kind, metric) in enumerate(charts)
    ]
    state = more | {
        "selectedColumns": [*columns, "attributes.`Dataset`"],
        "columnOrder": ["attributes.`Run Name`", *columns],
        "columnWidths": _WIDTHS,
        "compareRunCharts": cards,
        "compareRunSections": [{"uuid": VIEW, "name": name, "display": True, "isReordered": True}],
        "isAccordionReordered": True,  # or the UI would sort its own sections before ours
    }
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def _metric(name: str) -> str:
    return f"metrics.`{safe_key(name)}`"
