"""`garbench leaderboard`."""

from garbench.cli import flags, recorded
from garbench.cli.output import print_boards
from garbench.errors import warn


def leaderboard(
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: recorded.UnusedDataDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Print the boards that MLflow holds, each with every method that was run on it."""
    from garbench.board.leaderboard import make_leaderboards
    from garbench.exchange.selection import only

    if not (results := recorded.open_store(workspace).results()):
        warn(recorded.NOTHING_RECORDED)
    print_boards(make_leaderboards(only(results, dataset, attr, preset)), form)
