"""Which plans are on an official board, which rankers they get, and what they are told."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from controls import measure
from garbench import Attribute, Lists
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.control_images import noised
from garbench.protocol.official_data import data_difference
from garbench.protocol.rankers import Shipped
from garbench.protocol.split import with_parts
from garbench.storage.official import OfficialTasks
from garbench.storage.workspace import data_folder
from garbench_builtin import OFFICIAL
from prepared_tasks import preparation_for

BOTH = {"proxy", "validator", "judge"}


def shipped(preparation):
    return {
        role for (role, _), each in preparation.draw().fittings.items() if isinstance(each, Shipped)
    }


def test_the_default_task_is_official(official_digits):
    board = official_digits.board
    assert (board.title, board.key) == ("digits · small · quick · official v1", "c72f3087e4a0d490")
    assert (board.rankers["judge"].name, board.rankers["proxy"].name) == ("classifier-panel", "cnn")
    assert board.options["judge"]["name"] == "classifier-panel"


@pytest.mark.parametrize(
    ("spec", "cause", "kept"),
    [
        ({"steps": 500}, "--steps 500 (official: 1,500)", BOTH),
        ({"samples": 100}, "--samples 100 (official: 2,000)", BOTH),
        ({"precision": "bf16"}, "--precision bf16 (official: float32)", BOTH),
        ({"target_shares": "0.5,0.5"}, "--target-shares 0.5,0.5 (official: none)", BOTH),
        ({"attr": "not-small"}, "--attr not-small (official: small)", BOTH),
        ({"set": {"dcgan.width": 8}}, "backbone.width 8 (official: 16)", BOTH),
        ({"set": {"labels.noise": 0.1}}, "preferences.noise 0.1 (official: 0.0)", BOTH - {"proxy"}),
        ({"preferences": "scores"}, "--preferences scores (official: labels)", BOTH - {"proxy"}),
        ({"proxy": "cnn"}, "--proxy cnn (official: the shipped one)", BOTH - {"proxy"}),
        ({"judge": "classifier"}, "--judge classifier (official: the shipped one)", {"proxy"}),
        ({"set": {"judge.steps": 5}}, "classifier steps=5 (official: the shipped one)", {"proxy"}),
        ({"preset": "smoke"}, "--preset smoke (official: quick)", set()),
        ({"set": {"digits.size": 32}}, "image shape: 1×32×32 (official: 1×16×16)", set()),
        ({"dataset": "shapes"}, "shapes has no official task", set()),
    ],
)
def test_another_term_is_named_and_fits_only_what_it_must(tmp_path, spec, cause, kept):
    preparation = preparation_for(tmp_path, **{"preset": "quick", **spec})
    assert preparation.official is None
    assert len(preparation.standing.departures) == 1
    assert preparation.notice.endswith(f"{cause}.")
    assert shipped(preparation) == kept


def test_naming_an_official_term_or_a_methods_option_changes_nothing(tmp_path):
    spec = {"steps": 1500, "backbone": "dcgan", "set": {"dcgan.width": 16, "garnet.d": 1}}
    assert preparation_for(tmp_path, preset="quick", metrics="fd", seeds=[7], **spec).official


def test_an_encoder_counts_by_what_it_gives(tmp_path, monkeypatch):
    encoder = preparation_for(tmp_path, preset="quick").plan.encoder.plugin
    forward = encoder.forward
    monkeypatch.setattr(encoder, "forward", lambda *inputs: forward(*inputs) * 1.0001)
    assert preparation_for(tmp_path, preset="quick").official
    monkeypatch.setattr(encoder, "forward", lambda *inputs: forward(*inputs).flip(1))
    assert "encoder's weights" in preparation_for(tmp_path, preset="quick").notice


def test_run_says_so_before_it_trains(cli, tmp_path):
    ended = cli(
        "run", "--methods", "gan0", "--steps", 2, "--samples", 20, "--wide", "--workspace", tmp_path
    )
    said = ended.err.index("not on an official board: --steps 2 (official: 1,500); --samples 20")
    assert said < ended.err.index("training")
    assert "official v1" not in ended.out
    assert "judge: classifier-panel" in ended.out


@pytest.fixture(
    scope="module",
    params=["digits", *(pytest.param(n, marks=pytest.mark.real_data) for n in ("mnist", "utzap"))],
)
def data(request, tmp_path_factory):
    plan = make_plan(Spec(dataset=request.param), data_folder(), tmp_path_factory.mktemp("cache"))
    return OfficialTasks.of(plan.dataset.plugin), with_parts(plan.corpus)


def test_another_decoders_rounding_is_the_same_data(data):
    official, corpus = data
    rng = torch.Generator().manual_seed(0)
    moved = corpus.images + torch.randint(-1, 2, corpus.images.shape, generator=rng).short()
    assert data_difference(official, replace(corpus, images=moved.clamp(0, 255).byte())) is None


def test_other_data_is_told_how_it_differs(data):
    official, corpus = data

    def difference(**changes):
        return data_difference(official, replace(corpus, **changes))

    one_wrong = corpus.images.index_fill(0, torch.tensor(100), 128)
    assert difference(images=one_wrong).startswith(f"1 of {len(corpus):,} pictures")
    assert "number 101" in difference(images=one_wrong)
    assert "known pictures score" in difference(images=corpus.images.flip(3))
    fewer = data_difference(official, corpus.subset(torch.arange(1000)))
    assert fewer == f"images: 1,000 (official: {len(corpus):,})"
    assert "split" in difference(parts=corpus.parts.flip(0))
    if corpus.labels is None:
        pairs = Attribute(comparisons=Lists(corpus.attributes["open"].comparisons.items[1:]))
        found = difference(attributes={**corpus.attributes, "open": pairs})
        assert found == "comparisons of open: 2,862 (official: 2,863)"
    else:
        assert "labels" in difference(labels=corpus.labels.flip(0))


def test_data_check_says_whether_it_is_official(cli, tmp_path):
    check = ("data", "check", "digits", "--format", "json", "--workspace", tmp_path)
    assert '"official": true' in cli(*check).out
    other = cli(*check, "--set", "digits.size=20")
    assert ('"official": false' in other.out, "1×20×20" in other.err) == (True, True)


SCORE = """
import sys, torch
from garbench.protocol.control_images import noised
from controls import measure
from prepared_tasks import prepared_for
assert torch.get_num_threads() == int(sys.argv[2])
prepared = prepared_for(sys.argv[1], preset="quick")
values, _ = measure(noised(prepared.setup.real_top[None]), prepared, ["win_rate"])
print(prepared.board.key, prepared.task_key, values["win_rate"])
"""


def test_another_thread_count_and_instruction_set_make_the_same_board(official_digits, tmp_path):
    other = {"OMP_NUM_THREADS": "2", "ATEN_CPU_CAPABILITY": "default", "DNNL_MAX_CPU_ISA": "SSE41"}
    other["PYTHONPATH"] = str(Path(__file__).parents[1])
    command = [sys.executable, "-c", SCORE, tmp_path, "2"]
    ended = subprocess.run(command, env=os.environ | other, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    key, task, win_rate = ended.stdout.split()
    here, _ = measure(noised(official_digits.setup.real_top[None]), official_digits, ["win_rate"])
    assert (key, task) == (official_digits.board.key, official_digits.task_key)
    assert float(win_rate) == pytest.approx(here["win_rate"], abs=0.002)


def test_all_that_ships_stays_under_25_megabytes():
    assert 0 < sum(path.stat().st_size for path in OFFICIAL.rglob("*.*")) < 25e6
