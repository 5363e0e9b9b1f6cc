"""The equilibrium of GARNet's game, and the variant that delivers the mix it is asked for."""

from dataclasses import replace
from math import log

import pytest
import torch

from garbench import InputError, equilibrium_shares
from garbench_builtin.preferences.shared.drawing import lists_over_classes
from tasks import grey_task, index_of, method_on, trained

RANK_OF = (99 - torch.arange(100)) // 25  # four classes, the brightest first


def class_task(shortest=4, **changes):
    lists = lists_over_classes(RANK_OF, 4000, shortest, 4, torch.Generator().manual_seed(0))
    return grey_task(lists.items, classes=4, **changes)


def play(score_vector, generator_step):
    """The tabular game: a free score for each class against free shares, on the paper's losses."""
    classes = len(score_vector) - 1
    places = torch.arange(classes + 1, dtype=torch.float64)
    ranker_target = torch.tensor(score_vector, dtype=torch.float64).softmax(0)
    generator_target = (generator_step * places.flip(0).roll(-1)).softmax(0)

    def losses(scores, target):
        """For a fake of each class."""
        lists = torch.cat([scores.expand(classes, -1), scores[:, None]], 1)
        return -(target * lists.log_softmax(1)).sum(1)

    shares, scores = torch.full((classes,), 1 / classes).double(), torch.zeros(classes).double()
    for _ in range(400):
        for _ in range(3):  # the ranker, to its optimum: each score against its own gradient
            seen = torch.cat([scores.expand(classes, -1), scores[:, None]], 1).softmax(1)
            wanted = ranker_target[:-1] + shares * ranker_target[-1]
            scores = scores + (wanted / (shares @ seen[:, :-1] + shares * seen[:, -1])).log()
        loss = losses(scores, generator_target)
        shares = (shares.log() - 2 * loss).softmax(0)
    return shares.tolist()


@pytest.mark.parametrize(
    ("classes", "d", "gap"),
    [(10, 0.1, 10), (10, 0.5, 10), (10, 1, 10), (5, 0.2, 1), (3, 0.3, 0.3), (4, 0.05, 2)],
)
def test_the_closed_form_is_where_the_tabular_game_settles(classes, d, gap):
    vector = [gap + d * place for place in reversed(range(classes))] + [0]
    assert equilibrium_shares(vector) == pytest.approx(play(vector, max(d, 0.5)), abs=0.01)


def test_the_closed_form_by_hand():
    # q ∝ 8, 6, 2 and 1 for the fake. τ = (8 + 6 + 1) / 3 = 5, so the shares are 3/4, 1/4 and 0.
    assert equilibrium_shares([log(8), log(6), log(2), 0]) == pytest.approx([0.75, 0.25, 0])
    assert equilibrium_shares([1000 + log(2), 1000, 0]) == pytest.approx([1, 0])


@pytest.mark.parametrize("vector", [[], [1], [0, 1], [float("nan"), 0]])
def test_a_bad_score_vector_is_refused(vector):
    with pytest.raises(InputError, match="score vector"):
        equilibrium_shares(vector)


def test_garnet_predicts_shares_only_where_the_closed_form_holds():
    def predicted(task, **options):
        garnet = method_on(task, "garnet", **options)
        return garnet.predicted_shares(garnet.options, task)

    found = predicted(class_task(), d=log(2), a=50)
    assert found["q"] == pytest.approx([8 / 15, 4 / 15, 2 / 15, 1 / 15])
    assert found["equilibrium"] == pytest.approx([1, 0, 0, 0])
    assert predicted(class_task(shortest=2)) == {}
    assert list(predicted(class_task(), generator_step=0.01)) == ["q"]


@pytest.mark.parametrize(
    "task", [class_task(), class_task(shortest=2), grey_task()], ids=["full", "partial", "scores"]
)
def test_garnet_mix_sets_each_fake_against_a_real_of_its_own_rank(task):
    method = method_on(replace(task, batch_size=4000), "garnet-mix", d=log(2), bins=4, breadth=0)
    batch = method.batch()
    agreement = (RANK_OF[index_of(batch.images[:, 0])] == batch.group).float().mean()
    assert agreement > (0.97 if (task.lists < 0).any() else 0.9999)
    shares = batch.group.bincount() / 4000
    assert shares.tolist() == pytest.approx([8 / 15, 4 / 15, 2 / 15, 1 / 15], abs=0.025)


def test_garnet_mix_generates_shares_that_no_score_vector_gives_garnet():
    method = trained(method_on(class_task(steps=500), "garnet-mix", shares=(0.5, 0, 0, 0.5)))
    ranks = RANK_OF[index_of(method.sample(2000)).clamp(0, 99)]
    assert (ranks.bincount() / 2000).tolist() == pytest.approx([0.5, 0, 0, 0.5], abs=0.12)
