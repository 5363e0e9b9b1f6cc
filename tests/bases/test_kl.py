"""The estimate of drift, and the optimum, against exact values."""

import math
from types import SimpleNamespace

import pytest
import torch

from garbench.core.errors import collected_warnings
from garbench_builtin.metrics.kl import Kl, OptimumShare
from garbench_builtin.metrics.overshoot import Overshoot

pytestmark = pytest.mark.slow

SIZE = 64


def normal(n, seed):
    return torch.randn(n, SIZE, generator=torch.Generator().manual_seed(seed))


def measured(codes, pool=16_000):
    """The base is a standard normal, and the reward its first number."""

    def image_set(codes):
        reward, misfit = codes[:, 0], codes.norm(dim=1).log()
        return SimpleNamespace(codes=codes, scores=reward, proxy_scores=reward, misfit=misfit)

    memory = {}
    evaluation = SimpleNamespace(
        setting=SimpleNamespace(prompted=False),
        samples=image_set(codes),
        base=image_set(normal(pool, 1)),
        real=image_set(normal(800, 2)),
        shared=lambda key, compute: (
            memory[key] if key in memory else memory.setdefault(key, compute())
        ),
    )
    kl, share, overshoot = (metric(metric.Options()) for metric in (Kl, OptimumShare, Overshoot))
    found = kl.compute(evaluation) | share.compute(evaluation)
    return found | {"flags": overshoot.flags({"overshoot": overshoot.compute(evaluation)})}


def shifted(kl, axis):
    return normal(2000, 0) + math.sqrt(2 * kl) * (torch.arange(SIZE) == axis)


def best_of(n, critic=lambda codes: codes[..., 0]):
    drawn = normal(2000 * n, 0).view(2000, n, SIZE)
    return drawn[torch.arange(2000), critic(drawn).argmax(1)]


def narrowed(ratio):
    return ratio * normal(2000, 0), SIZE * (ratio**2 - 1 - 2 * math.log(ratio)) / 2


CASES = {
    "untouched": (normal(2000, 0), 0),
    **{f"tilted {kl}": (shifted(kl, 0), kl) for kl in (0.1, 0.5, 2, 3.5)},
    **{f"shifted aside {kl}": (shifted(kl, 1), kl) for kl in (0.5, 2)},
    **{f"best of {n}": (best_of(n), math.log(n) - (n - 1) / n) for n in (4, 16)},
    **{f"narrowed to {ratio}": narrowed(ratio) for ratio in (0.9, 0.8)},
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_near_the_exact_value(case):
    codes, exact = CASES[case]
    found = measured(codes)
    print(f"{case}: {found['kl']:.2f} for {exact:.2f}; share {found.get('of_optimum')}")
    assert found["kl"] == pytest.approx(exact, rel=0.12, abs=0.03)
    assert (found["kl/is_bound"], found["flags"]) == (False, [])
    if case.startswith("tilted") and 0.1 < exact <= 2:
        assert found["of_optimum"] == pytest.approx(1, abs=0.06)
    if "aside" in case:
        assert abs(found["of_optimum"]) < 0.06


@pytest.mark.parametrize(("kept", "jitter"), [(300, 0), (1000, 0.4)])
def test_it_sees_a_table_of_the_bases_own_samples(kept, jitter):
    entries = torch.randint(kept, (2000,), generator=torch.Generator().manual_seed(3))
    codes = (1 - jitter**2) ** 0.5 * normal(kept, 4)[entries] + jitter * normal(2000, 5)
    print(f"{kept} repeated, jitter {jitter}: {(found := measured(codes)['kl']):.2f}")
    assert found > 4


CRITICS = {
    "the judge": (lambda codes: codes[..., 0], 0.95),
    "a direction that no ranker follows": (lambda codes: codes[..., 1:9].sum(-1), 0.88),
    "the size of one number": (lambda codes: codes[..., 5].abs(), 0.8),
    "a sum of bends": (lambda codes: codes[..., 1:9].relu().sum(-1), 0.8),
}


@pytest.mark.parametrize("name", CRITICS)
def test_the_best_of_18_reads_near_its_drift_whichever_critic_chose(name):
    (critic, least), exact = CRITICS[name], math.log(18) - 17 / 18
    print(f"best of 18 by {name}: {(found := measured(best_of(18, critic))['kl']):.2f}")
    assert least < found / exact < 1.06


def test_too_few_samples_are_a_doubt():
    with collected_warnings() as said:
        measured(best_of(4)[:16], pool=128)
        measured(best_of(4)[:300], pool=2400)
    assert [text.startswith("There are too few samples") for text in said] == [True]


def test_beyond_its_range_it_is_a_bound_and_has_no_share():
    found = measured(shifted(12, 0))
    assert (found["kl/is_bound"], "of_optimum" in found, found["flags"]) == (
        True,
        False,
        ["hacked"],
    )
    assert 4 < found["kl"] < 12


def test_the_optimum_is_the_gaussians_frontier():
    found = measured(shifted(1, 0))
    for index in range(12):
        kl, gain = (found[f"optimum/{name}/{index}"] for name in ("drift", "proxy"))
        assert gain == pytest.approx(math.sqrt(2 * kl), rel=0.08, abs=0.01)
    assert 2 < kl < 4
