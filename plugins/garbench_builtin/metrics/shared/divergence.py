"""KL(p ‖ q) from samples of each, by Donsker and Varadhan's bound: E_p[f] − log E_q[exp f].

f is a logistic regression's estimate of log p/q, and is judged on samples that it did not learn
from. The problem is convex and the steps are fixed, so every machine gives the same value.
"""

import math

import torch
from torch import Tensor

FOLDS, STEPS = 4, 30
RANDOM_FEATURES, KNOTS = 384, 8
CROWDED = (0.002, 0.02, 0.1, 0.5)  # quantiles of the base's samples, at which crowding is bent
FAR = 1e4
CURVATURE = 0.05  # about the loss's, along a whitened feature
FLATTEST = 0.005  # a sample's least, or a step between sets that lie apart would have no end
SAME = 0.01  # as a share of a code's usual length, the distance within which two are one
# For each fit, the ridge on the linear features and on the others. The best bound is taken.
RIDGES = ((1e4, 1e4), (0.03, 1e4), (0.02, 0.1), (0.003, 0.015), (0.0005, 0.002))


def divergence(codes: Tensor, signs: Tensor, base_codes: Tensor, base_signs: Tensor) -> float:
    """In nats. Signs are columns that f follows closely: with the reward, no gain comes free."""
    n, m = len(codes), len(base_codes)
    along, linear, curved = _features(
        torch.cat([codes, base_codes]), torch.cat([signs, base_signs]), n
    )
    x = torch.cat([along, linear, curved], 1)
    sizes = torch.tensor([along.shape[1], linear.shape[1], curved.shape[1]])
    ridge = torch.tensor([(1e-4, *each) for each in RIDGES]).repeat_interleave(sizes, 1).T
    fold = torch.arange(n + m) % FOLDS
    weight = torch.cat([torch.full((n,), 0.5 / n), torch.full((m,), 0.5 / m)])
    learned = weight[:, None] * (fold[:, None] != torch.arange(FOLDS)) * FOLDS / (FOLDS - 1)
    labels = (torch.arange(n + m) < n).float()[:, None]
    odds = _fit(x, labels, learned.repeat(1, len(RIDGES)), ridge.repeat_interleave(FOLDS, 1))
    held_out = odds.view(n + m, len(RIDGES), FOLDS)[torch.arange(n + m), :, fold].double()
    # Beyond this the base's samples are too few to say how much rarer a region is.
    held_out = held_out.clamp(max=math.log(m))
    bounds = held_out[:n].mean(0) - held_out[n:].logsumexp(0) + math.log(m)
    return max(0.0, float(bounds.max()))


def _features(codes: Tensor, signs: Tensor, n: int) -> tuple[Tensor, Tensor, Tensor]:
    """Of the signs and the crowding; of the code; and of its bends. The first n rows are p's."""
    m = len(codes) - n
    weight = torch.cat([torch.full((n,), 0.5 / n), torch.full((m,), 0.5 / m)])[:, None]

    def whitened(values: Tensor) -> Tensor:
        """Over an even mix of the two sets, so that gradient descent is quick."""
        centred = values - (weight * values).sum(0)
        spreads, axes = torch.linalg.eigh((centred.T @ (weight * centred)).double())
        scales = (spreads.clamp(min=0) + 1e-3 * spreads.mean() + 1e-12).rsqrt()
        return centred.mm((axes * scales).float())

    standard = (codes - codes[n:].mean(0)) / (codes[n:].std(0) + 1e-6)
    rng, size = torch.Generator().manual_seed(0), codes.shape[1]
    directions = torch.randn(size + 1, RANDOM_FEATURES, generator=rng)
    mixed = (standard @ directions[1:] / size**0.5 + directions[0] / 2).abs()
    bent = [_bent(each / (each[n:].std() + 1e-12), n) for each in signs.T]
    direct = whitened(torch.cat([*bent, _crowding(standard, n)], 1))
    along = torch.cat([torch.ones_like(weight), direct], 1)
    return along, whitened(standard), whitened(torch.cat([standard.abs(), mixed], 1))


def _bent(values: Tensor, n: int) -> Tensor:
    """With a hinge at some quantiles of each set, so that f can follow a narrow band of them."""
    levels = (torch.arange(KNOTS) + 0.5) / KNOTS
    knots = torch.cat([values[:n].quantile(levels[::2]), values[n:].quantile(levels[1::2])])
    return torch.cat([values[:, None], (values[:, None] - knots).relu()], 1)


def _crowding(codes: Tensor, n: int) -> Tensor:
    """How much nearer each code is to another sample of p than to one of as many of q.

    No smooth function of one code sees that p repeats itself.
    """
    own, base, same = codes[:n], codes[n : 2 * n], SAME * codes.shape[1] ** 0.5
    ratios = []
    for rows in torch.arange(len(codes)).split(1024):
        to_own, to_base = torch.cdist(codes[rows], own), torch.cdist(codes[rows], base)
        # No code is its own neighbour, nor is one that was picked from among q's samples.
        to_own[(rows[:, None] == torch.arange(n)) | (rows[:, None] >= n) & (to_own < same)] = FAR
        to_base[to_base < same] = FAR
        ratios.append(to_own.amin(1).clamp(min=same) / to_base.amin(1))
    near = torch.cat(ratios).log()[:, None]
    return (near[n:].quantile(torch.tensor(CROWDED)) - near).relu()


def _fit(x: Tensor, labels: Tensor, weight: Tensor, ridge: Tensor) -> Tensor:
    """Many regressions at once, a column each, by Polak and Ribière's conjugate gradients.

    It returns their log-odds for every row of x.
    """
    odds, scale = torch.zeros_like(weight), 1 / (CURVATURE + ridge)
    now, direction, before = torch.zeros_like(ridge), torch.zeros_like(ridge), scale
    for _ in range(STEPS):
        chance = odds.sigmoid()
        gradient = ((weight * (chance - labels)).T @ x).T + ridge * now
        kept = _ratio(scale * gradient * (gradient - before), scale * before**2).clamp(min=0)
        direction, before = kept * direction - scale * gradient, gradient
        # Newton's step along that direction.
        change, bend = x @ direction, weight * (chance * (1 - chance)).clamp(min=FLATTEST)
        length = _ratio(-gradient * direction, torch.cat([bend * change**2, ridge * direction**2]))
        now, odds = now + length * direction, odds + length * change
    return odds


def _ratio(above: Tensor, below: Tensor) -> Tensor:
    """Of each column's sums; 0 where a regression has nothing left to learn."""
    return above.sum(0) / (below.sum(0) + 1e-30)
