import itertools
import json
import shutil

import pytest
import torch

from garbench.runs.results_file import export_text, read_export
from garbench.runs.selection import fullest
from garbench.storage.files import read_tensors, write_tensors
from garbench.storage.formats import EXPORTED_RANKERS, RANKER

SMOKE = ("--preset", "smoke", "--format", "json")


@pytest.fixture(scope="module")
def exported(cli, finished_workspace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    workspace = shutil.copytree(finished_workspace, folder / "workspace")
    files = folder / "results.json", folder / "rankers.safetensors"
    ended = cli("export", files[0], "--rankers", files[1], "--workspace", workspace)
    assert ended.status == 0, ended.err
    return files


def board(cli, workspace):
    return json.loads(cli("leaderboard", "--format", "json", "--workspace", workspace).out)


def test_an_import_gives_the_same_board_and_a_second_adds_nothing(
    cli, exported, workspace, tmp_path
):
    for said in ("Imported 5 result(s); 0 were", "Imported 0 result(s); 5 were"):
        assert said in cli("import", exported[0], "--workspace", tmp_path / "other").out
    assert board(cli, tmp_path / "other") == board(cli, workspace)


def test_two_machines_make_one_board_under_the_exported_rankers(
    cli, exported, workspace, tmp_path, monkeypatch
):
    there = ("--workspace", tmp_path / "there")
    assert cli("import", "--rankers", exported[1], *there).out == "Imported 2 ranker(s).\n"
    shutil.rmtree(tmp_path / "there" / "cache", ignore_errors=True)
    assert list((tmp_path / "there").glob("measured/*/*.safetensors"))
    monkeypatch.delattr("garbench.protocol.rankers.Fitting._train")
    assert cli("run", *SMOKE, "--methods", "garnet", "--seeds", "1", *there).status == 0
    cli("export", tmp_path / "back.json", *there)
    cli("import", tmp_path / "back.json", "--workspace", workspace)
    rows = board(cli, workspace)
    assert len({row["board"]["key"] for row in rows}) == 1
    assert [row["seeds"] for row in rows if row["method"] == "garnet"] == [[0, 1]]


def test_rankers_never_replace_a_workspaces_own(cli, exported, workspace):
    path = next(workspace.glob("rankers/*.safetensors"))
    weights, facts = read_tensors(path, RANKER)
    write_tensors(path, RANKER, {name: value + 1 for name, value in weights.items()}, **facts)
    before = path.read_bytes()
    ended = cli("import", "--rankers", exported[1], "--workspace", workspace)
    assert (ended.status, path.read_bytes()) == (2, before)
    assert "Import it into a new workspace" in ended.err


def test_a_rankers_file_cannot_name_other_places(cli, tmp_path):
    files = {"../outside.safetensors": {}}
    tensors = {"../outside.safetensors:value": torch.ones(1)}
    write_tensors(
        tmp_path / "r.safetensors", EXPORTED_RANKERS, tensors, kind="rankers", files=files
    )
    ended = cli("import", "--rankers", tmp_path / "r.safetensors", "--workspace", tmp_path / "w")
    assert "is not a file from `garbench export --rankers`" in ended.err
    assert not (tmp_path / "outside.safetensors").exists()


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("subject", {"shape": [1, 10**6, 10**6]}, "over the limit of 4,096"),
        ("ranker", {"name": "cnn", "options": {"width": 10**9}}, "Bad cnn.width"),
        ("ranker", {"name": "gone"}, "Unknown ranker 'gone'"),
    ],
)
def test_imported_rankers_are_checked_before_any_is_stored(
    cli, exported, tmp_path, part, change, message
):
    tensors, facts = read_tensors(exported[1], EXPORTED_RANKERS)
    next(own for own in facts["files"].values() if own)[part] |= change
    write_tensors(tmp_path / "r.safetensors", EXPORTED_RANKERS, tensors, **facts)
    ended = cli("import", "--rankers", tmp_path / "r.safetensors", "--workspace", tmp_path / "w")
    assert (ended.status, message in ended.err, (tmp_path / "w").exists()) == (2, True, False)


def test_a_folder_given_for_rankers_is_named(cli, tmp_path):
    ended = cli("import", "--rankers", tmp_path, "--workspace", tmp_path / "w")
    assert (ended.status, "it is a folder" in " ".join(ended.err.split())) == (2, True)


def test_an_imported_run_says_why_it_cannot_be_sampled(cli, exported, tmp_path):
    there = ("--workspace", tmp_path / "w")
    cli("import", exported[0], *there)
    assert (
        "Imported runs have no weights"
        in cli("sample", "garnet", "--out", tmp_path / "s", *there).err
    )


def test_another_judge_makes_another_board_and_the_import_says_so(
    cli, results, workspace, tmp_path
):
    own = results[0].board
    judge = own.rankers["judge"].model_copy(update={"weights": "1" * 16})
    other = own.model_copy(update={"key": "1" * 16, "rankers": own.rankers | {"judge": judge}})
    moved = [result.model_copy(update={"board": other}) for result in results]
    (tmp_path / "r.json").write_text(export_text(moved, "none"))
    ended = cli("import", tmp_path / "r.json", "--workspace", workspace)
    assert "stays a board of its own" in ended.err
    assert len({row["board"]["key"] for row in board(cli, workspace)}) == 2


def test_an_export_holds_no_real_image_unasked(exported):
    for result in read_export(exported[0]):
        [preview] = result.previews
        assert preview.neighbours is None
        assert preview.samples is None or result.kind == "method"


def test_the_fullest_record_of_a_job_wins_in_any_order(cli, results, tmp_path):
    whole = results[0]
    records = {
        "failed": whole.model_copy(update={"error": "diverged", "measurements": {}}),
        "narrow": whole.model_copy(update={"measurements": {"fd": whole.measurements["fd"]}}),
        "whole": whole,
    }
    for order in itertools.permutations(records.values()):
        assert fullest(order) == [whole]
    for name in (*records, "failed"):
        (tmp_path / name).write_text(export_text([records[name]], "none"))
        cli("import", tmp_path / name, "--workspace", tmp_path / "other")
    [row] = board(cli, tmp_path / "other")
    assert (set(row["metrics"]), row["errors"]) == (set(whole.values), [])


def test_an_export_does_not_overwrite_unasked(cli, workspace, tmp_path):
    (tmp_path / "mine.json").write_text("mine")
    ended = cli("export", tmp_path / "mine.json", "--workspace", workspace)
    assert (ended.status, (tmp_path / "mine.json").read_text()) == (2, "mine")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_survives_being_saved_again(exported, tmp_path, encoding):
    text = json.dumps(json.loads(exported[0].read_text()), indent=4, sort_keys=True)
    (tmp_path / "saved.json").write_text(text, encoding, newline="\r\n")
    assert read_export(tmp_path / "saved.json") == read_export(exported[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "has format 2"),
        ('"garbench":"results"', '"garbench":"other"', "is not a file of results"),
        ("]}\n", "", "is not valid JSON"),
        ('"sampling_cost":1.0', '"sampling_cost":NaN', "one of its numbers is not finite"),
        ('"sampling_cost":1.0', '"sampling_cost":"x"', "result 1: bad sampling_cost"),
        ('"results":[\n{"key":"', '"results":[\n{"key":"../', "result 1: bad key"),
        ('"board":"', '"board":"0', "result 1: its board is not in the file"),
        ('"classes":10', '"classes":10000000000', "bad boards.0.classes"),
        ('"samples":200', '"samples":10000000000', "less than or equal to 1000000"),
        ('"steps":30', '"steps":1000000000000000000000', "bad boards.0.steps"),
        ('"count":32', '"count":10000000000', "bad portraits.0.samples.count"),
        ('"method":"garnet"', '"method":"\\udce9"', "some of its text is not Unicode"),
        ('"seed":0', '"seed":1' + "0" * 400, "result 1: bad seed"),
        ('"classes":10', '"classes":11', "its 10 shares are not one for each of 11 classes"),
        ('"share/3"', '"share/10"', "its 10 shares are not one for each of 10 classes"),
        ('"sampling_cost":1.0', '"sampling_cost":"NaN"', "one of its numbers is not finite"),
        ('"hardware":', '"hardware":null,"was":', "its provenance lacks the hardware"),
        ('"jpeg":"/9j/', '"jpeg":"AAAA', "a picture is damaged"),
        ('"jpeg":"', '"jpeg":"\\"><b>', "bad portraits.0.samples.jpeg"),
    ],
)
def test_a_bad_export_is_refused_before_anything_is_stored(
    cli, exported, tmp_path, old, new, message
):
    text = exported[0].read_text()
    assert old in text
    (tmp_path / "bad.json").write_text(text.replace(old, new))
    ended = cli("import", exported[0], tmp_path / "bad.json", "--workspace", tmp_path / "w")
    assert ended.status == 2
    assert message in ended.err
    assert not (tmp_path / "w").exists()
