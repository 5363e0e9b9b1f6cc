"""`garbench leaderboard`."""

from garbench.cli import flags, recorded
from garbench.cli.output import print_boards
from garbench.core.errors import warn


def leaderboard(
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.Unused = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Print the recorded boards, each with every method that was run on it."""
    from garbench.reporting.boards.leaderboard import make_leaderboards
    from garbench.runs.history import recorded_results
    from garbench.runs.selection import only

    if not (results := recorded_results(recorded.open_workspace(workspace))):
        warn(recorded.NOTHING_RECORDED)
    print_boards(make_leaderboards(only(results, dataset, attr, preset)), form)
