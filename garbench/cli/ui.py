"""`garbench ui`."""

import webbrowser
from typing import Annotated

from typer import Option

from garbench.cli import flags


def ui(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5000,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    workspace: flags.WorkspaceDir = None,
    data_dir: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Serve the MLflow UI on this machine, and open the newest board's runs table."""
    from garbench.storage.workspace import Workspace
    from garbench.tracking.connection import server_uri, without_password
    from garbench.tracking.server import runs_page, serve
    from garbench.tracking.store import Store

    remote = server_uri()
    store = Store(Workspace.open(workspace, create=remote is not None))

    def show(address: str) -> None:
        url = runs_page(address, store)
        print(url, flush=True)
        if browser:
            webbrowser.open(url)

    if remote and remote.startswith(("http://", "https://")):
        show(without_password(remote))
        return
    with serve(store.workspace, port) as (address, server):
        show(address)
        server.wait()
