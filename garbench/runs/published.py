"""The rows that come with the package. They are shown beside a user's, and never recorded."""

from collections.abc import Sequence

from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.storage.official import PUBLISHED, OfficialTasks
from garbench.storage.results import Result


def published_results() -> list[Result]:
    # These import torch, which other boards are spared.
    from garbench.planning.registry import installed
    from garbench.runs.results_file import read_export

    official = filter(None, map(OfficialTasks.of, installed().plugins["dataset"].values()))
    files = (file for tasks in official for file in tasks.folder.glob(f"{PUBLISHED}/*.json"))
    results = [result for file in sorted(files) for result in read_export(file)]
    # A board's terms are those that came with its real images, whatever a submission says.
    boards = {r.board.key: r.board for r in results if r.kind == "reference"}
    return [r.model_copy(update={"board": boards.get(r.board.key, r.board)}) for r in results]


def beside_published(leaderboards: Sequence[Leaderboard]) -> Sequence[Leaderboard]:
    """The same boards, the official ones with their published rows."""
    if not any(each.board.official for each in leaderboards):
        return leaderboards
    published = published_results()

    def joined(own: Leaderboard) -> Leaderboard:
        beside = [result for result in published if result.board.key == own.board.key]
        return make_leaderboards(own.results, beside)[0] if beside else own

    return [joined(each) for each in leaderboards]
