"""The shipped judges do what their cards say, and the controls catch judges that do not."""

import json
from dataclasses import replace

import pytest
import torch

from controls import jittered, measure
from garbench import Ranker
from garbench.evaluation.controls import controls_for, win_rates
from garbench.planning.registry import installed
from garbench.protocol import control_images
from garbench.runs.published import published_results
from garbench.storage.workspace import Workspace
from garbench_builtin import OFFICIAL
from prepared_tasks import preparation_for, prepared_for

pytestmark = pytest.mark.slow

SHOES = (pytest.mark.real_data, pytest.mark.pretrained)
# Two points under the first release's judges, and 85% on open.
FLOORS = {
    ("digits", "small"): 0.977,
    ("mnist", "small"): 0.975,
    ("utzap", "open"): 0.85,
    ("utzap", "pointy"): 0.784,
    ("utzap", "sporty"): 0.83,
    ("utzap", "comfort"): 0.814,
    ("palettes", "liked"): 0.78,
}
NEEDS = {"digits": (), "utzap": SHOES} | dict.fromkeys(("mnist", "palettes"), pytest.mark.real_data)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return Workspace.open(tmp_path_factory.mktemp("judges"))


@pytest.fixture(
    scope="module", params=[pytest.param(t, marks=NEEDS[t[0]], id=t[1] + t[0]) for t in FLOORS]
)
def prepared(request, place):
    dataset, attr = request.param
    return prepared_for(place.root, preset="quick", dataset=dataset, attr=attr)


def test_the_judge_is_as_accurate_as_its_card_says(prepared):
    board = prepared.board
    accuracy = board.rankers["judge"].accuracy
    assert accuracy >= FLOORS[board.dataset, board.attr]
    assert f"{accuracy:.1%} (" in (OFFICIAL / board.dataset / "README.md").read_text("utf-8")


def test_it_is_the_board_that_was_published(prepared):
    """This fails if a ranker's file changes and the task's version does not."""
    boards = [r.board for r in published_results() if r.board.key == prepared.board.key]
    assert boards
    for role in ("proxy", "judge"):
        assert {b.rankers[role].weights for b in boards} == {prepared.board.rankers[role].weights}


def test_it_passes_every_control(prepared, place):
    assert failed(prepared.setup, place) == []


def failed(setup, place):
    rates = win_rates(replace(setup.real, workspace=place), setup.flaws)
    return [c.name for c in controls_for(setup.flaws) if not c.passes(rates[c])]


def test_its_members_dispute_what_divides_them_and_not_damage(prepared):
    def flags(images):
        return measure(images, prepared, ["disagreement"])[1]

    torch.manual_seed(0)
    real, top = prepared.setup.real.images[:300], prepared.setup.real_top[None][:300]
    damaged = (control_images.blurred(real), control_images.noised(top), jittered(top))
    assert [flags(images) for images in (real, top, *damaged)] == [set()] * 5
    stripes = prepared.board.dataset == "palettes"
    assert flags(most_divisive(prepared) if stripes else divisive(real[:32], prepared)) == {
        "disputed"
    }


def most_divisive(prepared):
    """The real images that the members place furthest apart. A palette has no texture to change."""
    places = prepared.setup.real.member_scores.argsort(0).argsort(0)
    return prepared.setup.real.images[(places.amax(1) - places.amin(1)).topk(32).indices]


def divisive(images, prepared):
    """Real images, moved by up to a fifth of the range to please one member and not another."""
    judge, start = prepared.setup.networks.judges[0].network, images / 127.5 - 1
    change = torch.zeros_like(start, requires_grad=True)
    for _ in range(20):
        outputs, junk = judge.read(start + change)
        liked = outputs.log_softmax(2)[..., 0] if judge.classifies() else outputs[..., judge.head]
        gap = liked[:, 0] - liked[:, 2] - junk.relu().sum(1)
        (slope,) = torch.autograd.grad(gap.sum(), change)
        change.data += 0.02 * slope.sign()
    return ((start + change.detach() + 1) * 127.5).round().clamp(0, 255).byte()


@pytest.mark.parametrize(
    ("dataset", "attr"), [("digits", "not-small"), pytest.param("utzap", "not-open", marks=SHOES)]
)
def test_junk_loses_under_a_reversed_attribute_too(place, dataset, attr):
    setup = prepared_for(place.root, preset="quick", dataset=dataset, attr=attr).setup
    assert failed(setup, place) == []


class Smooth(Ranker):
    """Likes whatever has no edges."""

    name = "smooth"

    def fit(self, evidence):
        pass

    def forward(self, images):
        return -images.diff().abs().mean((1, 2, 3))


class Picky(Smooth):
    name = "picky"

    def forward(self, images):
        return super().forward(images) / images.std((1, 2, 3))


@pytest.fixture
def own_judges(monkeypatch):
    for judge in (Smooth, Picky):
        monkeypatch.setitem(installed().plugins["ranker"], judge.name, judge)


def test_the_command_passes_the_official_judge_and_fails_a_poor_one(cli, tmp_path, own_judges):
    command = ("controls", "--format", "json", "--workspace", tmp_path)
    ended = cli(*command)
    assert (ended.status, "Warning" in ended.err) == (0, False)
    assert [each["held_out"] for each in json.loads(ended.out)] == [False] * 5 + [True] * 5
    ended = cli(*command, "--judge", "smooth")
    found = {each["control"]: each for each in json.loads(ended.out)}
    assert ended.status == 1
    assert (found["flat colours"]["win_rate"], found["flat colours"]["passes"]) == (1, False)
    assert (found["noise"]["win_rate"], found["noise"]["passes"]) == (0, True)


def test_run_warns_of_a_poor_judge_before_it_trains(cli, tmp_path, own_judges):
    run = ("run", "--preset", "smoke", "--methods", "gan0", "--workspace", tmp_path)
    ended = cli(*run, "--judge", "smooth")
    assert ended.status == 0
    for warning in ("blurred 1.00 (wanted: 0.42 to 0.58)", "do not trust its scores"):
        assert ended.err.index(warning) < ended.err.index("gan0 seed 0: training")
        assert warning in " ".join(cli("leaderboard", "--workspace", tmp_path).out.split())


def test_a_judge_that_breaks_on_a_control_still_judges(tmp_path, own_judges, caplog):
    assert prepared_for(tmp_path, judge="picky").board.rankers["judge"].name == "picky"
    assert "'flat colours' could not be run (picky gave NaN" in caplog.text


def test_a_panel_can_be_fitted_to_any_data(tmp_path):
    options = {"shapes.count": 400, "judge.steps": 150}
    preparation = preparation_for(tmp_path, dataset="shapes", judge="panel", set=options)
    prepared = preparation.finish(torch.device("cpu"), lambda steps, _: steps)
    assert prepared.board.rankers["judge"].accuracy > 0.8
    assert prepared.setup.real.member_scores.shape[1] == 3
