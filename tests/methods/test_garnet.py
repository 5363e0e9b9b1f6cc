from dataclasses import replace
from math import exp, log

import pytest
import torch

from authors_step import AuthorsStep
from garbench import Batch, Critic, InputError, Shape
from garbench.core.digest import digest
from garbench.planning.choice import Choice
from tasks import choose, grey_task, index_of, method_on, trained


def lists_of(*lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return Batch(None, mask, torch.zeros(len(lengths), dtype=torch.long))


def cross_entropy(targets, scores):
    """Eq. 5, written out."""
    return -sum(
        exp(t) / sum(map(exp, targets)) * log(exp(s) / sum(map(exp, scores)))
        for t, s in zip(targets, scores, strict=True)
    )


def test_losses_on_a_pair_worked_out_by_hand():
    # Scores ln 4, ln 2, ln 2 give the probabilities 1/2, 1/4, 1/4. With a - b = d = ln 2 the ranker
    # wants 4/7, 2/7, 1/7, and the generator 2/7, 1/7, 4/7.
    garnet = method_on(grey_task(), "garnet", a=log(2), d=log(2))
    real, fake = torch.tensor([[log(4), log(2)]]), torch.tensor([log(2)])
    assert float(garnet.critic_loss(real, fake, lists_of(2))) == pytest.approx(10 / 7 * log(2))
    loss = garnet.generator_loss(real, fake, lists_of(2), None)
    assert float(loss) == pytest.approx(12 / 7 * log(2))


def test_mixed_lengths_get_the_papers_score_vectors_and_padding_counts_for_nothing():
    garnet = method_on(grey_task(), "garnet")
    real = torch.tensor([[1.0, -2.0, 0.5], [0.3, 0.7, 99.0]], requires_grad=True)
    fake, batch = torch.tensor([0.2, -1.0]), lists_of(3, 2)
    scores = [1, -2, 0.5, 0.2], [0.3, 0.7, -1]
    ranker = cross_entropy([20, 15, 10, 0], scores[0]) + cross_entropy([15, 10, 0], scores[1])
    generator = cross_entropy([10, 5, 0, 15], scores[0]) + cross_entropy([5, 0, 10], scores[1])
    loss = garnet.critic_loss(real, fake, batch)
    assert loss.item() == pytest.approx(ranker / 2)
    assert garnet.generator_loss(real, fake, batch, None).item() == pytest.approx(generator / 2)
    loss.backward()
    assert real.grad[1, 2] == 0


def test_every_option_of_the_score_vectors_takes_effect():
    garnet = method_on(grey_task(), "garnet", a=2, b=1.5, d=0.25, generator_step=3)
    real, fake, scores = torch.tensor([[0.3, 0.7]]), torch.tensor([-1.0]), [0.3, 0.7, -1]
    loss = garnet.critic_loss(real, fake, lists_of(2))
    assert float(loss) == pytest.approx(cross_entropy([2.25, 2, 1.5], scores))
    loss = garnet.generator_loss(real, fake, lists_of(2), None)
    assert float(loss) == pytest.approx(cross_entropy([3, 0, 6], scores))


def test_the_fake_must_rank_last():
    with pytest.raises(InputError, match="a must exceed b"):
        method_on(grey_task(), "garnet", a=0, b=1)


def test_the_paper_preset_has_the_authors_networks():
    task = grey_task(preset="paper", shape=(3, 32, 32))
    ours, theirs = method_on(task, "garnet", "paper"), AuthorsStep(task)
    for network, original in ((ours.generator, theirs.generator), (ours.critic, theirs.ranker)):
        weights = [[p.shape for p in n.parameters() if p.ndim > 1] for n in (network, original)]
        assert weights[0] == weights[1]


def test_the_paper_step_has_the_gradients_of_the_authors_arrangement():
    task = grey_task(preset="paper", shape=(3, 32, 32), dcgan={"width": 8, "critic_width": 8})
    task = replace(task, pool=torch.randint_like(task.pool, 256))
    ours, theirs = method_on(task, "garnet", "paper"), AuthorsStep(task, width=8)
    index = torch.arange(32)
    theirs.partners = 2 * (index % 16) + (index // 16 + index) % 2
    # Ours keeps features in height-width-channel order, and has no bias where batch norm follows.
    order = torch.arange(32 * 16).view(4, 4, 32).permute(2, 0, 1).flatten()
    cancelled = ("0.bias", "4.bias", "7.bias")
    their_generator = [p for k, p in theirs.generator.named_parameters() if k not in cancelled]
    twins = [
        *zip(ours.generator.parameters(), their_generator, strict=True),
        *zip(ours.critic.parameters(), theirs.ranker.parameters(), strict=True),
    ]

    by_feature = {ours.generator.project.weight, *ours.generator.norm.parameters()}

    def in_their_order(tensor, parameter):
        if parameter in by_feature:
            return tensor[order]
        return tensor[:, order] if parameter is ours.critic.head.weight else tensor

    with torch.no_grad():
        theirs.generator[0].bias.zero_()
        for mine, other in twins:
            other.copy_(in_their_order(mine, mine))
    for step in (ours.step, theirs):
        torch.manual_seed(1)
        step()
    for mine, other in twins:
        assert other.grad.norm() > 0
        assert (
            in_their_order(mine.grad, mine) - other.grad
        ).norm() <= 2e-3 * other.grad.norm() + 1e-7


@pytest.mark.parametrize("shape", [(1, 16, 16), (1, 28, 28), (3, 21, 40), (3, 64, 64)])
def test_dcgan_draws_any_size_and_its_explicit_input_gradient_is_autograds(shape):
    backbone = grey_task(shape=shape).backbone
    generator, critic = backbone.generator(), backbone.critic(outputs=2)
    images = generator(torch.randn(3, generator.noise_size)).detach()
    assert images.shape == (3, *shape)
    output, weights = torch.tensor([1, 0, 1]), [p for p in critic.parameters() if p.ndim > 1]
    explicit, usual = (k.input_gradient(critic, images, output) for k in (type(critic), Critic))
    torch.testing.assert_close(explicit, usual)
    torch.testing.assert_close(
        *(torch.autograd.grad(g.square().sum(), weights) for g in (explicit, usual))
    )


def opposed_task(**changes):
    task = grey_task()
    return grey_task(
        torch.cat([task.lists, task.lists.flip(1)]),
        list_groups=torch.arange(2).repeat_interleave(len(task.lists)),
        groups=("bright", "not-bright"),
        proxies=[task.proxies[0], task.proxies[0]._replace(scale=-task.proxies[0].scale)],
        proxy_scores=torch.cat([task.proxy_scores, -task.proxy_scores], 1),
        **changes,
    )


def test_with_several_attributes_each_ranker_output_learns_its_own():
    garnet = trained(method_on(opposed_task(steps=100), "garnet"))
    dark, bright = garnet.critic(garnet.task.images[[10, 90]] / 127.5 - 1)
    assert bright[0] > dark[0]
    assert bright[1] < dark[1]


@pytest.mark.parametrize("name", ["cgarnet", "garnet"])
def test_each_condition_gets_what_it_prefers(name):
    method = trained(method_on(opposed_task(conditional=True, steps=200), name))
    bright, dark = (index_of(method.sample(64, k)).float().mean() for k in (0, 1))
    assert bright > 60
    assert dark < 40


def test_the_first_releases_paper_backbone_keeps_its_key_and_its_weights_names():
    first = choose("backbone", "dcgan", "paper", first_norm="channels")
    assert digest(first.identity) == "6f1f3df8b7e4d877"
    stored = Choice("backbone", first.plugin, first.identity["options"])  # as a task is loaded
    weights = first.plugin(stored.options, Shape(3, 32, 32)).generator().state_dict()
    assert weights["layers.0.running_mean"].shape == (512,)
    assert {name.split(".")[0] for name in weights} == {"project", "layers"}
