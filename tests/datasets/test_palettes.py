"""The dataset of palettes, its base, and the flags and controls of stripes."""

import json

import numpy as np
import pytest
import torch
from scipy.io import savemat

from controls import EXPECTED_FLAGS, control, measure
from garbench import InputError, Location, Part, Shape, to_float, to_uint8
from garbench.evaluation.checks import would_be_poor
from garbench.protocol.split import indices
from garbench_builtin.datasets.palettes import FILE, Palettes
from prepared_tasks import preparation_for, prepared_for
from tasks import choose

RGB = np.random.RandomState(0).rand(400, 5, 3)


def written(folder, rgb=RGB, ratings=None):
    """By default the greener palettes are liked."""
    (folder := folder / "palettes").mkdir()
    ratings = rgb[..., 1].mean(1) if ratings is None else np.array(ratings)
    savemat(folder / FILE, {"data": rgb, "userNormalizedTargets": ratings[:, None]})
    return Palettes(Palettes.Options(), Location(folder=folder, cache=folder))


def test_a_palette_is_five_upright_stripes_and_its_repeats_share_a_rating(tmp_path):
    corpus = written(tmp_path, RGB[[0, 1, 0]], [1.0, 5.0, 2.0]).load()
    ratings = corpus.true_scores("liked")
    assert sorted(ratings.tolist()) == [1.5, 5]
    stripes = torch.tensor(255 * RGB[1]).round().byte().T.repeat_interleave(4, 1)
    assert corpus.images[ratings.argmax()].equal(stripes[:, None].expand(3, 20, 20))


@pytest.mark.parametrize(
    ("rgb", "ratings"),
    [(255 * RGB, None), (RGB[:, :4], None), (RGB, [1.0]), (RGB[:1] * np.nan, [1.0])],
)
def test_another_file_is_refused(tmp_path, rgb, ratings):
    with pytest.raises(InputError, match="is not the publisher's file"):
        written(tmp_path, rgb, ratings).load()


def test_data_check_tells_missing_and_other_data_from_the_official(cli, tmp_path):
    check = ("data", "check", "palettes", "--data-dir", tmp_path, "--workspace", tmp_path / "work")
    assert "garbench data fetch palettes" in cli(*check).err
    written(tmp_path)
    facts = json.loads(cli(*check, "--format", "json").out)
    assert (facts["images"], facts["official"]) == (400, False)


def test_the_standardised_colours_are_the_bases_code(tmp_path):
    images = written(tmp_path).load().images
    choice = choose("base", "latent-flow", stripes=5, flow_steps=3)
    base = choice.plugin(choice.options, Shape(3, 20, 20))
    base.fit(images, lambda steps, _: steps)
    codes = base.encode(to_float(images))
    assert codes.mean(0).tolist() == pytest.approx([0] * 15, abs=1e-4)
    assert codes.std(0).tolist() == pytest.approx([1] * 15, abs=1e-4)
    assert to_uint8(base.decode(codes)).equal(images)


def test_both_rankers_learn_and_the_controls_are_those_of_stripes(cli, tmp_path):
    written(tmp_path)
    rankers = prepared_for(tmp_path, data=tmp_path, dataset="palettes").board.rankers
    assert min(report.accuracy for report in rankers.values()) > 0.75
    task = ("--dataset", "palettes", "--attr", "not-liked", "--preset", "smoke")
    ended = cli(
        "controls", *task, "--data-dir", tmp_path, "--workspace", tmp_path, "--format", "json"
    )
    assert {each["control"]: each["passes"] for each in json.loads(ended.out)} == dict.fromkeys(
        ["noised", "noise", "checks", "scrambled", "mirrored", "level stripes"], True
    )


@pytest.fixture(scope="module", params=["liked", "not-liked"])
def official(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("palettes")
    task = {"dataset": "palettes", "attr": request.param, "base": "latent-flow"}
    preparation = preparation_for(folder, preset="quick", **task)
    return preparation, preparation.finish(torch.device("cpu"), lambda steps, _: steps)


@pytest.mark.real_data
def test_people_agree_with_the_judge_in_either_direction(official):
    """Its best tenth of the test part, by their own ratings."""
    preparation, prepared = official
    test = preparation.corpus.subset(indices(preparation.corpus, Part.TEST))
    [goal], [judge] = prepared.setup.networks.goals, prepared.setup.networks.judges
    sign = -1 if goal.reversed else 1
    places = (sign * test.true_scores("liked")).argsort().argsort() / len(test)
    chosen = (sign * judge.network(to_float(test.images))).topk(len(test) // 10).indices
    assert places[chosen].mean() > 0.8


@pytest.mark.real_data
def test_the_blurred_row_is_stripes_of_poor_quality(official):
    setup = official[1].setup
    blurred = setup.blurred(setup.real.images)
    assert blurred.equal(blurred[:, :, :1, ::4].repeat_interleave(4, 3).expand_as(blurred))
    sharp, poor = (
        measure(images, official[1], ["fd", "precision"])[0]
        for images in (setup.real.images, blurred)
    )
    assert poor["fd"] > 4 * sharp["fd"]
    assert poor["precision"] < 0.6 * sharp["precision"]


@pytest.mark.real_data
def test_real_palettes_of_a_kind_that_the_task_asks_for_are_not_poor(official):
    preparation, prepared = official
    images, setup = preparation.corpus.images, prepared.setup
    lightness = images.float().mean((1, 2, 3))
    for sign in (1, -1):
        kind = images[(sign * lightness).topk(1000).indices]
        values, _ = measure(kind, prepared, ["win_rate", "fd", "precision"])
        if values["win_rate"] > 0.5:
            assert not would_be_poor(values, setup, len(kind), torch.device("cpu"))
            return
    pytest.fail("Neither light nor dark palettes are preferred.")


@pytest.mark.real_data
def test_the_flags_hold_for_stripes(tmp_path):
    prepared = prepared_for(tmp_path, preset="quick", dataset="palettes")
    # Ascent on a proxy that reads mean colours makes stripes, and so palettes.
    expected = {name: flags for name, flags in EXPECTED_FLAGS.items() if "proxy" not in name}
    assert {name: measure(control(name, prepared), prepared)[1] for name in expected} == expected
