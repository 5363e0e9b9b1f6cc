"""MLflow's own server, whose first page also tells the browser how to open each board.

The UI keeps its mode, and each experiment's view, in the browser alone. Left to itself, it opens
a board on its GenAI pages, which show no runs.
"""

from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from garbench.core.digest import digest
from garbench.tracking.views import VIEW_TAG, state_of

_MODE = {
    "mlflow.workflowType_v1": "machine_learning",
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,  # its panel would hide the flags
}
_STATE = 'MLflowLocalStorage-1.1-ExperimentPage-["%s"]-ReactComponentState'
# Each value is set once, so that what the user then changes stays.
_SCRIPT = """<script>
for (const [key, [stamp, value]] of Object.entries(%s)) {
  if (localStorage.getItem("garbench." + key) !== stamp) {
    localStorage.setItem(key, JSON.stringify(value));
    localStorage.setItem("garbench." + key, stamp);
  }
}
</script></head>"""


def create_app() -> Any:
    """The entry point `garbench` of the group `mlflow.app`."""
    from mlflow.server import app, fastapi_app
    from mlflow.server.handlers import _get_tracking_store

    index: Any = app.view_functions["serve"]

    def prepared_index() -> str:
        values: dict[str, Any] = dict(_MODE)
        for each in _get_tracking_store().search_experiments(
            filter_string=f"tags.`{VIEW_TAG}` LIKE '%'"
        ):
            values[_STATE % each.experiment_id] = state_of(each.tags[VIEW_TAG])
        stamped = {key: (digest(value), value) for key, value in values.items()}
        (page := app.make_response(index())).direct_passthrough = False
        return str(
            page.get_data(as_text=True).replace(
                "</head>", _SCRIPT % htmlsafe_json_dumps(stamped), 1
            )
        )

    app.view_functions["serve"] = prepared_index
    return fastapi_app.app
