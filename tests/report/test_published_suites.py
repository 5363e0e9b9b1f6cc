"""Runs every suite under benchmarks/ in miniature, and draws the paper's figures from them."""

import gzip
import json
import os
import struct
from pathlib import Path

import pytest
from scipy.io import loadmat, savemat

from garbench.planning.plan import make_plan
from garbench.planning.suite import read_suite
from garbench_builtin.datasets.shared import utzap_labels

pytestmark = pytest.mark.slow

SUITES = sorted((Path(__file__).parents[2] / "benchmarks").glob("*.toml"))
MINIATURE = ("--preset", "smoke", "--seeds", "0", "--steps", "2", "--samples", "16")
FIGURES = {
    "figure4": ("mnist", "small", "shares.png"),
    "figure5": ("lfw", "smile", "shares.png"),
    "figure9": ("utzap", "open,comfort", "plane.jpg"),
    "figure10": ("utzap", "open,not-open", "density-1.png"),
    "figure11": ("mnist-imbalanced", "six", "confusion.png"),
    "table3": ("utzap", "sporty", "score-axis.jpg"),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A small part of each real dataset."""
    real, data = Path(os.environ["GARBENCH_DATA"]), tmp_path_factory.mktemp("data")
    (data / "utzap" / "ut-zap50k-data").mkdir(parents=True)
    for kept in (*real.glob("utzap/ut-zap50k-images*"), real / "utzap" / utzap_labels.PATHS):
        (data / kept.relative_to(real)).symlink_to(kept)
    for file, variable in utzap_labels.VARIABLES.items():
        tables = loadmat(real / "utzap" / file)[variable]
        for index, rows in enumerate(tables[0]):
            tables[0, index] = rows[::24]
        savemat(data / "utzap" / file, {variable: tables})
    (faces := data / "lfw" / "lfw").mkdir(parents=True)
    (data / "lfw" / "LFW10").symlink_to(real / "lfw" / "LFW10")
    for person in sorted(real.glob("lfw/lfw*/A*")):
        (faces / person.name).mkdir(exist_ok=True)
        for photo in person.iterdir():
            (faces / person.name / photo.name).write_bytes(photo.read_bytes())
    (data / "mnist").mkdir()
    for file in real.glob("mnist/*.gz"):
        raw, count = gzip.decompress(file.read_bytes()), 600
        end = 16 + count * 28 * 28 if "images" in file.name else 8 + count
        start = raw[:4] + struct.pack(">I", count) + raw[8:end]
        (data / "mnist" / file.name).write_bytes(gzip.compress(start))
    return "--data-dir", data, "--workspace", tmp_path_factory.mktemp("workspace")


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_every_suite_reads_at_full_size(preset, tmp_path, caplog):
    for suite in SUITES:
        specs = read_suite(suite, {"preset": preset}, lambda s: make_plan(s, tmp_path, tmp_path))
        assert {spec.preset for spec in specs} == {preset}
    assert "applies to no job" not in caplog.text


@pytest.mark.real_data
@pytest.mark.parametrize("suite", SUITES, ids=lambda path: path.stem)
def test_a_suite_runs_in_miniature(suite, cli, folders, tmp_path):
    ended = cli("run", suite, *MINIATURE, *folders, "--format", "json")
    assert ended.status == 0, ended.err
    assert "Skipping" not in ended.err
    assert all("win_rate" in row["metrics"] for row in json.loads(ended.out))
    if suite.stem in FIGURES:
        dataset, attr, figure = FIGURES[suite.stem]
        ended = cli("report", "--dataset", dataset, "--attr", attr, "--out", tmp_path, *folders[2:])
        assert ended.status == 0, ended.err
        assert list(tmp_path.glob(f"figures/*-{figure}"))
