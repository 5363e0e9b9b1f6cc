"""Using the results: `garbench.run`, `garbench.load`, `garbench sample` and `garbench score`."""

import pickle
import shutil

import pytest
import torch
from PIL import Image

import garbench
import logged
from garbench import InputError, Shape, find_images, read_images

CELL = """
import torch
import garbench

GAIN = 1.0

class Dimmed(garbench.Method):
    name = "dimmed"
    conditioning = "separate"

    def __init__(self, options, task):
        super().__init__(options, task)
        self.register_buffer("gain", torch.zeros(()))

    def step(self):
        self.gain.fill_(GAIN)
        return {}

    def sample(self, n, condition=None):
        return self.gain * self.task.reals(n, among=self.task.lists[:, 0])
"""
BRIEFLY = {"preset": "smoke", "metrics": "win_rate", "quiet": True}
CONDITIONAL = ("--preset", "smoke", "--metrics", "win_rate", "--attr", "small,not-small")


def typed(cell=CELL):
    exec(cell, names := {"__name__": "__main__"})
    return names["Dimmed"]


def row_of(method, workspace, **settings):
    board = garbench.run(method, workspace=workspace, **BRIEFLY, **settings)
    return board.set_index("method").loc["dimmed"]


def pictures(folder):
    return read_images(find_images(folder), Shape(1, 16, 16))


def test_a_notebooks_method_is_cached_until_it_is_edited(workspace, caplog):
    first, same, edited = typed(), typed(f"# A remark.\n{CELL}"), typed(CELL.replace("1.0", "0.5"))
    before = torch.get_rng_state()
    row = row_of(first, workspace, device="cpu")
    assert torch.equal(torch.get_rng_state(), before)
    assert (row.seeds, row.package) == ([0], "not installed")
    assert row.win_rate > 0.6  # the lists' winners
    [key] = row.runs
    weights = workspace / "jobs" / key / "weights.safetensors"
    written = weights.stat().st_mtime_ns
    assert row_of(same, workspace).runs == [key]
    assert weights.stat().st_mtime_ns == written
    [new_key] = row_of(edited, workspace).runs
    assert new_key != key

    assert garbench.load(first, workspace=workspace).key == key
    assert garbench.load(edited, workspace=workspace).sample(50).max() <= 191
    assert "has changed" not in caplog.text
    assert garbench.load(key, method=edited, workspace=workspace).sample(50).max() > 191
    assert f"The code of dimmed has changed since the run {key}" in caplog.text
    for run, method, message in [
        (key, None, "not installed.*pass its class"),
        (key, typed(CELL.replace('"gain"', '"other"')), "does not fit dimmed as it is now"),
        ("garnet", first, "is of garnet, not of dimmed"),
        ("dimmed", None, rf"fits 2 runs(.|\n)*{key}  dimmed seed 0 \(small, 30 steps"),
    ]:
        with pytest.raises(InputError, match=message):
            garbench.load(run, method=method, workspace=workspace)


def test_a_failed_job_is_flagged_and_warned_of(workspace, caplog):
    row = row_of(typed(CELL.replace("fill_(GAIN)", "fill_(1 / 0)")), workspace)
    assert (row["flags"], row.errors) == (["failed"], ["ZeroDivisionError: division by zero"])
    assert "dimmed seed 0 failed: ZeroDivisionError" in caplog.text
    assert "traceback.txt" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"devise": "cpu"}, "Did you mean 'device'"),
        ({"steps": 0}, "Bad steps 0"),
        ({"threads": 0}, "Bad threads 0"),
        ({"methods": "garnett"}, "Did you mean 'garnet'"),
        ({"methods": dict}, "not a subclass"),
        ({"methods": typed(CELL.replace('"dimmed"', '"garnet"'))}, "a `name` of its own"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        garbench.run(workspace=tmp_path / "new", **settings)
    assert not (tmp_path / "new").exists()


def test_a_run_loads_by_every_name_without_its_dataset_or_pickle(workspace, monkeypatch):
    run = logged.by_name(workspace, "method")["fbgan seed 0"]
    key = run.data.tags["garbench.job"]
    assert garbench.load(run.info.run_id, workspace=workspace).key == key
    shutil.rmtree(workspace / "measured")
    monkeypatch.delattr("garbench_builtin.datasets.digits.Digits.load")
    for owner, name in ((pickle, "load"), (pickle, "loads"), (torch, "load")):
        monkeypatch.delattr(owner, name)
    before = torch.get_rng_state()
    samplers = [garbench.load(name, workspace=workspace) for name in (key, key[:8], "fbgan")]
    assert [sampler.key for sampler in samplers] == [key] * 3
    first, second, _ = samplers
    assert torch.equal(first.sample(3), second.sample(130, seed=0)[:3])
    assert not torch.equal(first.sample(3), first.sample(3, seed=1))
    assert torch.equal(torch.get_rng_state(), before)


def test_sample_writes_pngs_and_replaces_none_unasked(cli, workspace, tmp_path):
    command = ("sample", "garnet", "--workspace", workspace, "--out", out := tmp_path / "a" / "b")
    sampler = garbench.load("garnet", workspace=workspace)
    assert cli(*command, "--n", 5, "--seed", 7).status == 0
    refused = cli(*command, "--n", 9)
    assert (refused.status, "000000.png exists" in refused.err) == (2, True)
    assert torch.equal(pictures(out), sampler.sample(5, seed=7))
    assert "also holds 3 other image(s)" in cli(*command, "--n", 2, "--overwrite").err
    assert torch.equal(pictures(out)[:2], sampler.sample(2))


def test_sample_says_what_is_wrong(cli, workspace, tmp_path):
    def error(*arguments):
        ended = cli("sample", "--workspace", workspace, "--out", tmp_path / "out", *arguments)
        assert (ended.status, (tmp_path / "out").exists()) == (2, False)
        return ended.err

    key = garbench.load("garnet", workspace=workspace).key
    assert f"  {key}  garnet seed 0" in error("garnett")
    assert "MLflow has no method's run" in error("0" * 32)
    assert "not conditional" in error("garnet", "--condition", "small")
    assert "There is no workspace" in error("garnet", "--workspace", tmp_path / "nowhere")
    assert "Cannot write to" in error("garnet", "--out", workspace / "workspace.json")
    error("garnet", "--n", 0)
    weights = workspace / "jobs" / key / "weights.safetensors"
    content = weights.read_bytes()
    weights.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert "checksum does not match" in error(key)
    weights.write_bytes(pickle.dumps({"not": "tensors"}))
    assert "no valid weights" in error(key)


def test_a_conditional_runs_files_score_as_the_run_did(cli, workspace, tmp_path):
    task = (*CONDITIONAL, "--conditional", "--workspace", workspace, "--format", "json")
    row = cli("run", "--methods", "oversample", *task).rows["oversample"]
    sample = ("sample", "oversample", "--workspace", workspace, "--out")
    assert cli(*sample, tmp_path / "both", "--n", 200).status == 0
    assert cli(*sample, tmp_path / "one", "--condition", "not-small").status == 0
    assert torch.equal(pictures(tmp_path / "one"), pictures(tmp_path / "both" / "not-small")[:64])
    assert "Did you mean 'small'" in cli(*sample, tmp_path / "none", "--condition", "smal").err
    with pytest.raises(InputError, match="needs a condition: small, not-small"):
        garbench.load("oversample", workspace=workspace).sample(1)
    scored = cli("score", tmp_path / "both", *task).rows["both"]
    assert scored["metrics"] == row["metrics"]
    assert "win_rate/not-small" in scored["metrics"]


def write_greys(folder, count, side=16):
    folder.mkdir()
    for index in range(count):
        Image.new("RGB", (side, side), (index,) * 3).save(folder / f"{index}.png")
    return folder


@pytest.mark.parametrize(
    ("count", "measured", "warning"),
    [(230, 200, "a random 200 of 230"), (20, 20, "20 images where methods get 200")],
)
def test_score_holds_to_the_boards_count(cli, workspace, tmp_path, count, measured, warning):
    folder = write_greys(tmp_path / "greys", count, side=24)
    ended = cli("score", folder, *CONDITIONAL[:4], "--workspace", workspace, "--format", "json")
    assert ended.rows["greys"]["samples"] == measured
    assert ended.rows["greys"]["flags"]
    assert warning in ended.err
    assert "from 24×24 to the task's 16×16" in ended.err


def test_score_names_grids_among_the_samples(cli, workspace, tmp_path):
    folder = write_greys(tmp_path / "greys", 18)
    for name in ("x-grid.png", "y-grid.png"):
        Image.new("L", (128, 64)).save(folder / name)
    err = cli("score", folder, *CONDITIONAL[:4], "--workspace", workspace).err
    assert f"Resized 2 of 20 images, such as {folder / 'x-grid.png'} from 128×64" in err


@pytest.mark.parametrize(
    ("drawn", "said"),
    [
        ("(images + 1) / 2", "in [0, 1]"),
        ("garbench.to_uint8(images)", "integers, such as uint8"),
        ("images * 255", "on a much wider scale"),
        ("images", None),
    ],
)
def test_samples_in_another_range_draw_a_warning_on_every_run(workspace, caplog, drawn, said):
    method = typed(CELL.replace("return self.gain *", "images =") + f"        return {drawn}")
    for _ in range(2):
        caplog.clear()
        assert row_of(method, workspace).errors == []
        warned = [text.partition(", but")[0] for text in caplog.messages if "seem to be" in text]
        assert set(warned) == ({f"The samples of dimmed seem to be {said}"} if said else set())


def test_score_checks_the_folder_before_it_trains_a_ranker(cli, tmp_path):
    def error(folder, *flags):
        ended = cli("score", folder, "--preset", "smoke", "--workspace", tmp_path / "new", *flags)
        assert (ended.status, (tmp_path / "new" / "rankers").exists()) == (2, False)
        return ended.err

    assert "is not a folder" in error(tmp_path / "absent")
    assert "Found no images" in error(write_greys(tmp_path / "none", 0))
    assert "holds 3 image(s)" in error(write_greys(tmp_path / "few", 3))
    enough = write_greys(tmp_path / "enough", 12)
    assert str(enough / "not-small") in error(enough, *CONDITIONAL, "--conditional")
    (enough / "5.png").write_text("not a picture")
    assert f"Cannot read the image {enough / '5.png'}" in error(enough)
