"""`garbench ui`."""

import webbrowser
from typing import Annotated

from typer import Option

from garbench.cli import flags, recorded
from garbench.core.errors import InputError


def ui(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5000,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    benchmark: recorded.Benchmark = None,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Serve the MLflow UI on this machine, and open the board with the newest result."""
    from garbench.runs.benchmark_board import benchmark_of
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.mlflow_view import MlflowView
    from garbench.runs.recorded_boards import recorded_boards
    from garbench.storage import record
    from garbench.tracking.connection import cause, server_uri, without_password
    from garbench.tracking.server import serve
    from garbench.tuning.study_file import studies
    from garbench.tuning.study_log import log_study

    whole = recorded_boards(workspace, None, benchmark=benchmark) if benchmark else []
    mlflow = MlflowView(place := open_workspace(workspace, create=bool(server_uri() or whole)))
    results = recorded_results(place)
    boards = dict.fromkeys(result.board.key for result in reversed(results))
    if not (whole or mlflow.server) and (newest := benchmark_of(results[-1:])):
        whole = recorded_boards(workspace, None, benchmark=newest)
    if mlflow.server:  # it gets only what a command has asked to send
        mlflow.show([])
    else:
        mlflow.is_off = False
        for study in studies(place):
            log_study(mlflow, study)
        mlflow.show(entry.result.board.key for entry in record.entries(place).values() if entry)
    if whole and mlflow.show_pooled(whole[0]):
        boards = {whole[0].board.key: None}
    tuned = (study.board.key for study in studies(place) if study.board)
    try:
        page = mlflow.first_page([*map(mlflow.own_key, boards), *tuned])
    except Exception as error:
        raise InputError(f"Cannot open MLflow ({cause(error)}).") from error

    def show(server: str) -> None:
        print(url := f"{server.rstrip('/')}/{page}", flush=True)
        if browser:
            webbrowser.open(url)

    if mlflow.server and mlflow.server.startswith(("http://", "https://")):
        show(without_password(mlflow.server))
    else:
        with serve(place, port) as (address, server):
            show(address)
            server.wait()
