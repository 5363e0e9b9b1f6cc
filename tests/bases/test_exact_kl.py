"""Change of variables, against closed forms."""

from types import SimpleNamespace

import pytest
import torch
from torch.distributions import MultivariateNormal, kl_divergence

from garbench import Base
from garbench_builtin.metrics.exact_kl import ExactKl, log_ratios

SIZE, STEPS = 6, 12
SAMPLER = SimpleNamespace(times=torch.linspace(1, 0, STEPS + 1).tolist(), start_scale=1)
SAMPLER.matched = lambda rows, like: rows  # it has no prompts


def linear(seed):
    """A flow, and the Gaussian that its Euler steps make of the noise."""
    rng = torch.Generator().manual_seed(seed)
    matrix, shift = 0.3 * torch.randn(SIZE, SIZE, generator=rng), torch.randn(SIZE, generator=rng)

    def flow(x, t):
        return x @ matrix * t[:, None] + shift / 2

    mean = Base.generate(SAMPLER, torch.zeros(1, SIZE), flow)
    axes = Base.generate(SAMPLER, torch.eye(SIZE), flow) - mean
    return flow, MultivariateNormal(mean[0], axes.T @ axes)


def measured(tuned, reference):
    base = SimpleNamespace(flow=reference, code_size=SIZE, sampling_steps=STEPS, pretrained=False)
    evaluation = SimpleNamespace(flows=SimpleNamespace(base=base, tuned=tuned), device="cpu")
    return ExactKl(ExactKl.Options()).compute(evaluation)


def test_each_ratio_and_their_mean_are_those_of_two_gaussians():
    (tuned, p), (reference, q) = linear(0), linear(1)
    noise = torch.randn(50, SIZE, generator=torch.Generator().manual_seed(2))
    x = Base.generate(SAMPLER, noise, tuned)
    wanted = p.log_prob(x) - q.log_prob(x)
    assert log_ratios(tuned, reference, noise, STEPS) == pytest.approx(wanted, abs=1e-3)
    found, exact = measured(tuned, reference), float(kl_divergence(p, q))
    assert abs(found["exact_kl"] - exact) < 3 * found["exact_kl/standard_error"] < exact / 2


def test_a_stiff_curved_flow_is_undone_where_iterating_would_diverge():
    def flow(x, t):
        return -30 * x * (t[:, None] == 1) - x.sin()

    assert measured(flow, flow)["exact_kl"] == pytest.approx(0, abs=1e-2)


def test_a_step_is_undone_where_whole_guesses_and_newtons_would_both_swing():
    def flow(x, t):
        return -2 * STEPS * (8 * x).tanh() / 8 * (t[:, None] == 1)

    assert measured(flow, flow)["exact_kl"] == pytest.approx(0, abs=1e-2)


def test_a_flow_that_folds_its_codes_gets_no_value(caplog):
    assert measured(lambda x, t: 30 * x.sin(), linear(0)[0]) == {}
    assert "cannot be undone" in caplog.text
