"""`garbench ui`."""

import webbrowser
from typing import Annotated

from typer import Option

from garbench.cli import flags


def ui(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5000,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Serve the MLflow UI on this machine, and open the board with the newest result."""
    from garbench.runs.board_log import log_boards
    from garbench.runs.history import open_mlflow, open_workspace, recorded_results
    from garbench.tracking.connection import server_uri, without_password
    from garbench.tracking.server import has_app, runs_page, serve
    from garbench.tuning.study_log import restore_studies

    remote = server_uri()
    mlflow = open_mlflow(open_workspace(workspace))
    restore_studies(mlflow)
    if mlflow.local:  # boards that were imported, or that an earlier release logged
        log_boards(mlflow, recorded_results(mlflow.workspace))

    def show(address: str, prepared: bool) -> None:
        url = runs_page(address, mlflow, prepared)
        print(url, flush=True)
        if browser:
            webbrowser.open(url)

    if remote and remote.startswith(("http://", "https://")):
        show(without_password(remote), prepared=False)
        return
    with serve(mlflow.workspace, port) as (address, server):
        show(address, has_app())
        try:
            server.wait()
        finally:
            mlflow.reconcile()  # so that the record knows of what was deleted meanwhile
