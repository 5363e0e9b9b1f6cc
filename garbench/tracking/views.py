"""The state of MLflow's runs page: its order, its columns and its charts.

The UI reads it from a saved view. tests/views/test_ui.py holds it to the installed UI.
"""

import json
from collections.abc import Sequence
from typing import Any

from garbench.storage.results import CURVE
from garbench.tracking.mlflow_log import safe_key

VIEW = "garbench"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
_LINE = {"xAxisKey": "step", "range": {}, "lineSmoothness": 0, "useGlobalLineSmoothing": False}


def board_view(headline: Sequence[str], curves: Sequence[str]) -> str:
    columns = ["tags.`rank`", *map(_metric, headline), "tags.`flags`", _metric("seconds")]
    charts = [("LINE", CURVE + name) for name in curves] + [("BAR", name) for name in headline]
    return _view("Leaderboard", columns, charts)


def tuning_view(headline: Sequence[str]) -> str:
    """A study's run has its best trial's values, and a trial's its own."""
    columns = [_metric(prefix + name) for prefix in ("best/", "") for name in headline]
    columns += ["tags.`best.options`", "tags.`state`", "tags.`flags`"]
    return _view("Studies", columns, [("BAR", f"best/{name}") for name in headline])


def state_of(view: str) -> dict[str, Any]:
    state: dict[str, Any] = json.loads(json.loads(view)["state"])
    return state


def _view(name: str, columns: list[str], charts: list[tuple[str, str]]) -> str:
    cards = [
        {"uuid": f"{VIEW}-{index}", "type": kind, "metricKey": safe_key(metric)}
        | {"metricSectionId": VIEW, "deleted": False, "isGenerated": False}
        | (_LINE if kind == "LINE" else {})
        for index, (kind, metric) in enumerate(charts)
    ]
    state = {
        "orderByKey": "attributes.start_time",  # see board_runs.py
        "orderByAsc": True,
        "selectedColumns": [*columns, "attributes.`Dataset`"],
        "columnOrder": ["attributes.`Run Name`", *columns],
        "columnWidths": {"attributes.`Run Name`": 260, "tags.`rank`": 70, "tags.`flags`": 170},
        "compareRunCharts": cards,
        "compareRunSections": [{"uuid": VIEW, "name": name, "display": True, "isReordered": True}],
        "isAccordionReordered": True,  # or the UI would sort its own sections before ours
    }
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def _metric(name: str) -> str:
    return f"metrics.`{safe_key(name)}`"
