"""The rows that come with the package. They are shown beside a user's, and never recorded."""

from collections.abc import Collection, Sequence

from garbench.storage.official import PUBLISHED, OfficialTasks
from garbench.storage.results import Result


def published_beside(results: Sequence[Result], published: bool | None) -> list[Result]:
    """`None` takes those on the boards of these results, and `True` adds any that has a method."""
    own = {result.board.key for result in results if result.board.official}
    found = [] if published is False else published_results(None if published else own)
    listed = own | {result.board.key for result in found if result.kind != "reference"}
    return [result for result in found if result.board.key in listed]


def published_results(on: Collection[str] | None = None) -> list[Result]:
    """Those on the official boards with these keys, or on all."""
    if on is not None and not on:
        return []
    # These import torch, which other boards are spared.
    from garbench.planning.registry import installed
    from garbench.runs.results_file import read_export

    official = filter(None, map(OfficialTasks.of, installed().plugins["dataset"].values()))
    files = (file for tasks in official for file in tasks.folder.glob(f"{PUBLISHED}/*.json"))
    if on:  # searching a file is far quicker than checking its rows and pictures
        files = (file for file in files if any(key.encode() in file.read_bytes() for key in on))
    results = [
        r for file in sorted(files) for r in read_export(file) if not on or r.board.key in on
    ]
    # A board's terms are those that came with its real images, whatever a submission says.
    boards = {r.board.key: r.board for r in results if r.kind == "reference"}
    return [r.model_copy(update={"board": boards.get(r.board.key, r.board)}) for r in results]
