"""Forty simulated annotators give 50 votes each. Image n is n.png, and the higher the better."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from garbench import InputError, Location, Part
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.preparation import TaskPreparation
from garbench.storage.workspace import Workspace
from garbench_builtin.datasets.folder import Folder

IMAGES = 200


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for shade in range(IMAGES):
        Image.new("L", (4, 4), shade).save(folder / f"{shade}.png")
    return folder


def votes(seed=0, contrary=0, careless=0, lazy=0, images=IMAGES, errors=0.05):
    """The first annotators are contrary. The last ones guess, or always choose the left."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(40), 50)
    left = rng.integers(images, size=len(who))
    right = (left + rng.integers(1, images, size=len(who))) % images
    won = (left > right) ^ (who < contrary) ^ (rng.random(len(who)) < errors)
    won = np.where(who >= 40 - careless, rng.random(len(who)) < 0.5, won) | (who >= 40 - lazy)
    choice = np.where(won, "left", "right")
    return pd.DataFrame({"left": left, "right": right, "choice": choice, "worker": who})


@pytest.fixture
def folder(photos, tmp_path):
    def folder(sheet, **options):
        sheet.to_csv(file := tmp_path / "votes.csv", index=False)
        where = Location(folder=photos, comparisons=file, cache=tmp_path)
        return Folder(Folder.Options(size=16, **options), where)

    return folder


def flagged(facts, flag):
    return {int(each["name"]) for each in facts["annotators"] if flag in each["flags"]}


@pytest.mark.parametrize("seed", range(3))
def test_camps_are_found_where_tastes_differ_and_not_where_people_err(folder, seed, caplog):
    for alike in (votes(seed), votes(seed, errors=0.3), votes(seed, careless=12)):
        assert folder(alike).describe().facts["camps"] == []
    assert "camps" not in caplog.text
    facts = folder(votes(seed, contrary=12)).describe().facts
    assert {int(a["name"]) for a in facts["annotators"] if a["camp"] == 2} == set(range(12))
    assert (facts["camps"], flagged(facts, "careless")) == ([28, 12], set())
    assert "two camps, of 28 and 12" in caplog.text


def test_people_who_saw_different_images_are_no_camps(folder):
    sheet = votes(images=100)
    sheet.loc[sheet["worker"] % 2 == 1, ["left", "right"]] += 100
    assert folder(sheet).describe().facts["camps"] == []


def test_each_camp_becomes_an_attribute(folder):
    attributes = folder(votes(contrary=12, errors=0), camps=True).load().attributes
    images = folder(votes()).load().images[:, 0, 8, 8].long()
    shades = {name: images[known.comparisons.items].diff() for name, known in attributes.items()}
    assert [len(each) for each in shades.values()] == [28 * 50, 12 * 50]
    assert (shades["camp-1"] < 0).all()
    assert (shades["camp-2"] > 0).all()
    with pytest.raises(InputError, match="form no camps"):
        folder(votes(), camps=True).load()
    with pytest.raises(InputError, match="does not say who voted"):
        folder(votes().drop(columns="worker"), camps=True).load()


def test_guessers_and_a_lean_to_one_side_are_named_and_can_be_dropped(folder):
    sheet = votes(careless=4, lazy=1)
    facts = folder(sheet).describe().facts
    assert (flagged(facts, "careless"), flagged(facts, "one-sided")) == ({36, 37, 38, 39}, {39})
    agreements = [each["agreement"] for each in facts["annotators"]]
    assert max(agreements[:4]) < 0.65 < min(agreements[4:])
    assert folder(sheet, drop_careless=True).describe().facts["comparisons"] == 36 * 50


@pytest.mark.parametrize("errors", [0, 0.1, 0.25])
def test_the_ceiling_is_the_accuracy_of_the_truth(folder, errors):
    facts = folder(votes(images=20, errors=errors)).describe().facts
    assert facts["ceiling"] == pytest.approx(1 - errors, abs=0.03)
    assert folder(votes()[::20]).describe().facts["ceiling"] is None


def test_people_who_give_scores_are_compared_on_their_own_scales(folder):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(12), 60)
    image = rng.integers(40, size=len(who))
    sheet = pd.DataFrame(
        {"rater": who, "image": image, "score": np.where(who < 4, -image, image) + 9 * who}
    )
    assert folder(sheet).describe().facts["camps"] == [8, 4]


def test_data_check_prints_them_as_text(cli, photos, tmp_path):
    sheet = votes().astype(str).replace({"worker": {"0": "[bold]=1+1"}})
    sheet.to_csv(file := tmp_path / "votes.csv", index=False)
    command = "data", "check", photos, "--comparisons", file, "--workspace", tmp_path / "w"
    assert "[bold]=1+1" in cli(*command).out
    assert len(json.loads(cli(*command, "--format", "json").out)["annotators"]) == 40


def test_a_tie_is_half_a_win_each_way_for_rankers_and_no_list_for_methods(photos, tmp_path):
    sheet = votes()
    sheet.loc[::4, "choice"] = "tie"
    sheet.to_csv(file := tmp_path / "votes.csv", index=False)

    def prepared(**options):
        spec = Spec.parse(dataset=str(photos), comparisons=file, preset="smoke", set=options)
        return TaskPreparation(make_plan(spec, tmp_path, tmp_path), Workspace.open(tmp_path / "w"))

    with_ties, without = prepared(), prepared(**{"dataset.train_on_ties": False})
    corpus = with_ties.corpus
    ties = corpus.attributes["preference"].ties
    learned = int((corpus.parts[ties] == Part.TRAIN).all(1).sum())
    assert 0 < learned < len(ties) == 500
    assert torch.equal(
        with_ties.draw().collected["preference"].items, without.draw().collected["preference"].items
    )
    for key, fitting in with_ties.draw().fittings.items():
        assert len(fitting.pairs) == 2 * len(without.draw().fittings[key].pairs) + 2 * learned
        assert torch.equal(fitting.pairs[-learned:], fitting.pairs[-2 * learned : -learned].flip(1))
