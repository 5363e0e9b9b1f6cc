"""The rows that come with the package, alone and beside a user's."""

import json

import pytest

from garbench.evaluation.samples import version_of
from garbench.execution.job import row_code
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.runs.published import published_results
from garbench.runs.results_file import export_text
from tasks import choose

OPEN = ("--dataset", "utzap", "--attr", "open")
PUBLISHED = {"garnet", "fbgan", "gan2"}


def from_scratch_on_open():
    found = published_results()
    return [r for r in found if r.board.attr == "open" and "base" not in r.board.options]


def test_they_need_no_data_and_no_workspace(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GARBENCH_DATA", str(tmp_path))
    table = cli("leaderboard", "--published", *OPEN).out
    assert "utzap · open · quick · official v1" in table.splitlines()
    assert "garnet°" in table
    rows = cli("leaderboard", "--published", *OPEN, "--format", "json").rows
    assert rows.keys() >= PUBLISHED | {"real"}
    assert all(row["published"] for row in rows.values())
    assert list(tmp_path.iterdir()) == []
    assert cli("leaderboard", *OPEN).status == 2


def is_current(result):
    versions = {name: found.version for name, found in result.measurements.items()}
    return {
        name: own == version_of(choose("metric", name, "quick")) for name, own in versions.items()
    }


def test_they_are_of_todays_seeds_and_versions():
    for board in make_leaderboards(published_results()):
        assert board.board.official
        assert board.reference("real")
        seeds = [14, 15, 16] if board.board.attr.startswith("not-") else [11, 12, 13]
        for row in board.rows:
            assert row.seeds in (seeds, [])
            assert all(now for result in row.results for now in is_current(result).values())
    for result in published_results():
        if result.package.startswith("garbench "):
            method = Choice("method", installed().get("method", result.method), result.options)
            assert row_code(method) == result.code
        assert all(preview.neighbours is None for preview in result.previews)


def test_one_boards_rows_are_read_alone():
    expected = from_scratch_on_open()
    assert published_results({expected[0].board.key}) == expected
    assert published_results(set()) == []


@pytest.fixture(scope="module")
def own(cli, tmp_path_factory):
    """A workspace with one seed of GARNet on the open board, which beats every published row."""
    folder = tmp_path_factory.mktemp("own")
    result = next(r for r in from_scratch_on_open() if r.method == "garnet")
    result.measurements["win_rate"].values["win_rate"] = 0.999
    (folder / "mine.json").write_text(export_text([result], "none"))
    assert cli("import", folder / "mine.json", "--workspace", folder).status == 0
    return "--workspace", folder


def test_people_see_them_beside_their_own_with_its_rank(cli, own):
    table = cli("leaderboard", *own).out
    assert table.count("official v1") == 1
    assert "Your garnet (tuned) ranks 1? of " in table
    assert "garnet°" in table
    assert "°" in cli("leaderboard", *own, "--format", "md").out
    assert "published" not in cli("leaderboard", *own, "--no-published").out


def test_programs_get_them_only_when_they_ask_and_never_pooled(cli, own):
    [alone] = json.loads(cli("leaderboard", *own, "--format", "json").out)
    assert len(cli("leaderboard", *own, "--format", "csv").out.splitlines()) == 2
    rows = json.loads(cli("leaderboard", *own, *OPEN, "--published", "--format", "json").out)
    mine, theirs = (
        row for row in rows if (row["method"], row["board"]) == ("garnet", alone["board"])
    )
    assert (mine["published"], mine["seeds"], mine["rank"]) == (False, [11], 1)
    assert (theirs["published"], theirs["seeds"]) == (True, [11, 12, 13])


def test_rows_that_tie_share_a_rank_and_flagged_ones_have_none():
    results = [r for r in from_scratch_on_open() if r.method in PUBLISHED]
    for result in results:
        result.measurements["win_rate"].values["win_rate"] = 0.9
        result.measurements["likeness"].flags = ["degenerate"] * (result.method == "gan2")
    [board] = make_leaderboards(results)
    ranks = {row.name: row.rank for row in board.rows}
    assert ranks == {"garnet (tuned)": 1, "fbgan (tuned)": 1, "gan2 (tuned)": None}
