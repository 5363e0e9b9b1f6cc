"""`garbench leaderboard`."""

from garbench.cli import flags, recorded
from garbench.cli.output import print_boards
from garbench.core.errors import warn


def leaderboard(
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    published: flags.Published = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.Unused = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Print the recorded boards, each with every method that was run on it.

    With --published it prints every official board too, and needs no workspace.
    """
    from garbench.reporting.boards.leaderboard import make_leaderboards
    from garbench.runs.history import recorded_results
    from garbench.runs.published import published_results
    from garbench.runs.selection import only
    from garbench.storage.workspace import NoWorkspaceError

    try:
        results = recorded_results(recorded.open_workspace(workspace))
    except NoWorkspaceError as error:
        if not published:
            raise
        if workspace:
            warn(str(error))
        results = []
    shipped = published_results() if published else []
    if not (wanted := {r.board.key for r in only(results + shipped, dataset, attr, preset)}):
        warn(recorded.NOTHING_RECORDED)
    boards = [each for each in make_leaderboards(results, shipped) if each.board.key in wanted]
    print_boards(boards, form, False if shipped else published)
