"""Each kind of stored file, deleted or torn, costs only the work that it held."""

import json
import os
import re

import pytest

from garbench.storage import formats
from garbench.storage.files import read_tensors, write_tensors

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]

# Checkpoints are in scale/test_interruptions.py, studies in tuning/test_tuner.py, decoded images
# in own_data/test_image_files.py, and the database in test_database.py.
KINDS = {
    "workspace.json": set(),
    "results/*/*.json": set(),
    "artifacts/*/*/artifacts/*.*": set(),
    "tasks/*.safetensors": set(),
    "measured/*/*.safetensors": set(),
    "jobs/*/samples*.png": set(),
    "jobs/*/measurements/*.json": {"garnet seed 0: evaluating", "fbgan seed 0: evaluating"},
    "rankers/*.safetensors": {"proxy for small: training", "judge for small: training"},
    "jobs/*/weights.safetensors": {"garnet seed 0: training", "fbgan seed 0: training"},
}


def one_wrong_digit(path):
    """Where there is a number with decimals; it leaves JSON valid."""
    content = bytearray(path.read_bytes())
    found = re.search(rb"\.\d(\d)\d{6}", content)
    content[found.start(1) if found else -1] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one wrong byte": one_wrong_digit,
}


def numbers(rows):
    return {name: (row["runs"], row["metrics"], row["board"]) for name, row in rows.items()}


@pytest.mark.parametrize("pattern", KINDS)
def test_a_file_costs_only_its_own_work(here, pattern):
    before = numbers(here.board())
    for name, damage in DAMAGE.items():
        files = list(here.root.glob(pattern))
        assert files
        for path in files:
            damage(path)
        if pattern.startswith("results"):
            here("import", "--mlflow")
        assert numbers(here.board()) == before, name
        ended = here.run()
        assert numbers(ended.rows) == numbers(here.board()) == before, name
        done = re.findall(r"^(.*: training|.* seed 0: evaluating)", ended.err, re.MULTILINE)
        assert set(done) == KINDS[pattern], name


def test_a_result_whose_every_copy_is_torn_is_named(here):
    before = here.board()
    for pattern in ("results/*/*.json", "artifacts/*/*/artifacts/result.json"):
        for path in here.root.glob(pattern):
            if '"method": "fbgan"' in path.read_text():
                one_wrong_digit(path)
    ended = here("leaderboard", "--format", "json")
    assert set(before) - set(ended.rows) == {"fbgan"}
    assert "is damaged. Restore it with `garbench import --mlflow`, or run it again" in ended.err
    assert "training" not in here.run().err
    assert here.board() == before


def test_each_kind_of_file_has_its_own_format(here, monkeypatch):
    [path] = here.root.glob("tasks/*.safetensors")
    tensors, facts = read_tensors(path, formats.TASK)
    write_tensors(path, formats.TASK._replace(number=2), tensors, **facts)
    later = path.read_bytes()
    assert "garnet" in here.board()
    ended = here.cli("run", "--preset", "smoke", "--workspace", here.root)
    assert "has format 2, and this garbench reads tasks up to format 1" in ended.err
    assert (ended.status, path.read_bytes()) == (2, later)
    assert json.loads(next(here.root.glob("results/*/*.json")).read_text())["format"] == 1


@pytest.mark.parametrize("copies", [[], ["artifacts/*/*/artifacts/result.json"]])
def test_a_result_of_an_unknown_format_is_named_and_left_as_it_is(here, copies):
    rows = set(here.board())
    files = [path for each in ("results/*/*.json", *copies) for path in here.root.glob(each)]
    files = [path for path in files if '"method": "fbgan"' in path.read_text()]
    for path in files:
        path.write_text(path.read_text().replace('"format": 1', '"format": 7'))
    later = files[0].read_bytes()
    ended = here("leaderboard", "--format", "json")
    assert rows - set(ended.rows) == {"fbgan"}
    assert f"{files[0]} has format 7" in ended.err
    assert here.garbage("--unfinished") == {}
    assert "fbgan" in here.run().rows
    assert files[0].read_bytes() == later
