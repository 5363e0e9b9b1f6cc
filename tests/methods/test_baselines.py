"""Each method does its own defining thing. In these tasks image i has brightness i of 100."""

from math import exp, log

import pytest
import torch

from garbench import Batch, to_float
from garbench.toolkit.penalties import gradient_penalty
from garbench_builtin.methods.flow_dpo import dpo_loss, flow_error
from tasks import grey_task, index_of, method_on, trained


def seen_by(method, n=5000):
    return index_of(method.reals(n))


def flat(*levels):
    return (2 * torch.tensor(levels, dtype=torch.uint8)).view(-1, 1, 1, 1).expand(-1, 1, 16, 16)


def test_gan0_sees_everything():
    assert set(seen_by(method_on(grey_task(), "gan0")).tolist()) == set(range(100))


def test_gan1_sees_only_winners():
    task = grey_task([[7, 3, 1], [50, 7, -1], [20, 90, -1]])
    assert set(seen_by(method_on(task, "gan1")).tolist()) == {7, 50, 20}


@pytest.mark.parametrize(("fraction", "lowest"), [(None, 90), (0.5, 50)])
def test_gan2_sees_only_the_proxys_top(fraction, lowest):
    method = method_on(grey_task(), "gan2", fraction=fraction)
    assert set(seen_by(method).tolist()) == set(range(lowest, 100))


def test_reward_weighting_tilts_the_reals_exponentially():
    method = method_on(grey_task(), "reward-weighted", beta=1)
    seen = seen_by(method, 40_000)
    spread = float(torch.arange(100.0).std())
    assert float((seen >= 50).sum() / (seen < 50).sum()) == pytest.approx(exp(50 / spread), 0.06)


def test_fbgan_replaces_its_oldest_images_with_accepted_samples_only():
    fbgan = method_on(grey_task(), "fbgan", pool_size=4, candidates=1)
    before = index_of(to_float(fbgan.pool)).tolist()
    fbgan.generated = lambda n: flat(10, 110, 89, 111)  # the top tenth begins at 90
    fbgan.refresh()
    assert index_of(to_float(fbgan.pool)).tolist() == [110, 111, *before[2:]]
    fbgan.generated = lambda n: flat(120, 121, 0, 122)
    fbgan.refresh()
    assert index_of(to_float(fbgan.pool)).tolist() == [122, 111, 120, 121]
    fbgan.updates = 49
    assert set(seen_by(fbgan).tolist()) == {122, 111, 120, 121}


def test_fbgan_feeds_back_on_schedule_after_pretraining():
    fbgan, refreshed = method_on(grey_task(steps=20), "fbgan", refresh_every=4), []
    fbgan.refresh = lambda: refreshed.append(fbgan.updates)
    trained(fbgan)
    assert refreshed == [10, 14, 18]


def test_dicgan_replaces_its_whole_pool_unfiltered_until_it_is_preferred():
    dicgan = method_on(grey_task(), "dicgan", pool_size=3)
    dicgan.updates = 40
    for drawn, pool in [((1, 2, 95), [1, 2, 95]), ((95, 96, 97),) * 2, ((1, 2, 3), [95, 96, 97])]:
        dicgan.generated = lambda n, drawn=drawn: flat(*drawn)
        dicgan.refresh()
        assert index_of(to_float(dicgan.pool)).tolist() == list(pool)


def test_dicgans_hinge_counts_ties_in_the_mean_but_adds_nothing_for_them():
    dicgan = method_on(grey_task(batch_size=6), "dicgan", loss="wasserstein", weight=3)
    dicgan.updates = 40
    dicgan.pool_scores[:6] = torch.tensor([1.0, 0.0, 0.0, 1.0, 0.5, 0.5])
    dicgan.draw_from_pool = lambda n: torch.arange(n)
    real = torch.tensor([[0.25], [0.0], [1.0], [0.0], [-1.25], [0.0]])
    loss = dicgan.critic_loss(real, torch.zeros(6), dicgan.batch())
    assert float(loss) == pytest.approx(3 * (0.75 + 2 + 0) / 3)


def test_gan_rk_adds_the_rankers_reward_to_the_generators_loss():
    task = grey_task()
    method = method_on(task, "gan-rk", loss="wasserstein", weight=2)
    loss = method.generator_loss(None, torch.tensor([0.5]), None, to_float(flat(99)))
    assert float(loss) == pytest.approx(-0.5 - 2 * float(task.proxy_scores[99]))


def test_gr_has_no_critic_and_runs_past_the_data():
    gr = trained(method_on(grey_task(steps=100), "gr", rate=5e-3))
    assert not hasattr(gr, "critic")
    assert index_of(gr.sample(16)).min() > 100


def test_best_of_n_keeps_the_best_of_each_n_and_states_its_cost():
    method = method_on(grey_task(), "best-of-n", n=3)
    draws = iter([flat(5, 60), flat(70, 6), flat(7, 8)])
    method.average.forward = lambda _: to_float(next(draws))
    assert index_of(method.sample(2)).tolist() == [70, 60]
    assert method.sampling_cost == 3


@pytest.mark.parametrize(
    ("loss", "critic", "generator"),
    [
        ("wasserstein", -log(3), 0),
        ("logistic", log(4 / 3) + log(2), log(2)),
        ("relativistic", log(4 / 3), log(4)),
    ],
)
def test_the_plain_losses(loss, critic, generator):
    gan = method_on(grey_task(), "gan0", loss=loss)
    real, fake, batch = torch.tensor([[log(3)]]), torch.zeros(1), Batch.singles(flat(0))
    assert float(gan.critic_loss(real, fake, batch)) == pytest.approx(critic)
    assert float(gan.generator_loss(real, fake, batch, None)) == pytest.approx(generator)


@pytest.mark.parametrize(("kind", "value"), [("gp", 4), ("r1", 4.5), ("r1r2", 9)])
def test_the_penalties_on_a_critic_whose_slope_is_three(kind, value):
    class Slope:
        def input_gradient(self, images, output):
            return torch.full_like(images, 3 / 16)

    images, output = torch.rand(5, 1, 16, 16), torch.zeros(5, dtype=torch.long)
    assert float(gradient_penalty(kind, Slope(), images, images, output)) == pytest.approx(value)


def test_the_average_trails_the_generator():
    method = method_on(grey_task(ema=0.75), "gan0")
    live, average = method.generator.project.weight, method.average.network.project.weight
    live.data.fill_(4), average.data.fill_(0), method.average.count.fill_(1000)
    method.average.update()
    assert average.unique().tolist() == [1]


def test_the_flow_error_and_the_dpo_loss():
    images, noise, t = torch.zeros(1, 1, 2, 2), torch.full((1, 1, 2, 2), 2.0), torch.tensor([0.25])
    assert float(flow_error(lambda x, t: x, images, t, noise)) == (0.5 - 2) ** 2
    # The winner's error fell by 0.1, and the loser's rose by 0.3.
    error, reference = torch.tensor([[0.4], [0.8]]), torch.tensor([[0.5], [0.5]])
    assert float(dpo_loss(error, reference, beta=10)) == pytest.approx(log(1 + exp(-2)))


def test_flow_dpo_freezes_its_pretrained_model_and_moves_away_from_it():
    options = {"anchor": 0, "tuning_rate": 1e-3, "sampling_steps": 4}
    tuned = trained(method_on(grey_task(steps=200), "flow-dpo", pretraining=0.5, **options))
    pretrained = trained(method_on(grey_task(steps=100), "flow-dpo", pretraining=1, **options))
    torch.testing.assert_close(
        tuned.reference.state_dict(), pretrained.average.network.state_dict()
    )
    before, after = (index_of(m.sample(200)).float().mean() for m in (pretrained, tuned))
    assert after > before + 10
