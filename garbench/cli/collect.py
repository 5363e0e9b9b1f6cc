"""`garbench collect`."""

import shlex
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags
from garbench.core.errors import InputError


def collect(
    folder: Annotated[Path | None, Argument(metavar="[FOLDER]", help="Images to vote on.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The votes. Default: votes.csv, or the workspace for --runs."),
    ] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="What the page asks.")] = None,
    runs: Annotated[
        str | None, Option(metavar="A,B", help="Finished runs, for a blind test with real images.")
    ] = None,
    attr: Annotated[
        str | None, Option(metavar="NAME", help="Which to ask about, if those runs have several.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5050,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Ask people which of two images they prefer, on a page served on this machine."""
    wanted = [name.strip() for name in (runs or "").split(",") if name.strip()]
    if bool(folder) == bool(wanted) or (attr and folder):
        raise InputError("Give either a folder of images, or --runs A,B with any --attr.")

    from garbench.collecting.ballot_box import BallotBox
    from garbench.collecting.contest import FolderContest
    from garbench.collecting.web import HOST, open_server
    from garbench.runs.history import open_workspace
    from garbench.storage.tallies import follow, recount, refuse_if_lost

    if folder:
        named, out = out is not None, out or Path("votes.csv")
        box = BallotBox(FolderContest(folder), out, question, vouched=named)
        then = ["run", "--dataset", str(folder), "--comparisons", str(out)]
    else:
        from garbench.collecting.blind_test import BlindTest

        test = BlindTest(place := open_workspace(workspace), wanted, attr)
        refuse_if_lost(place, test.board.key, test.goal.name, out := out or test.file)
        box, then = BallotBox(test, out, question), ["leaderboard"]
        follow(place, test.board.key, test.goal.name, out)
    then += ["--workspace", str(workspace)] * bool(workspace)
    with open_server(box, port) as server:
        print(address := f"http://{HOST}:{server.port}/", flush=True)
        print(
            f"Votes go to {out}. Stop with Ctrl-C, then: garbench {shlex.join(then)}",
            file=sys.stderr,
        )
        if browser:
            webbrowser.open(address)
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    if wanted:
        recount(place)  # while the file is at hand, and the workspace can be written
