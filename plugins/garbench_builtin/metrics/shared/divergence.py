"""KL(p ‖ q) from samples of each, by Donsker and Varadhan's bound: E_p[f] − log E_q[exp f].

f is a logistic regression's estimate of log p/q, and is judged on samples that it did not learn
from. The problem is convex and the steps are fixed, so no optimiser's luck moves the value.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

FOLDS, STEPS = 4, 24
LANDMARKS, KNOTS = 384, 8
CROWDED = (0.002, 0.02, 0.1, 0.5)  # quantiles of the base's samples, at which crowding is bent
FAR = 1e8
CURVATURE = 0.05  # about the loss's, along a whitened feature
FLATTEST = 0.005  # a sample's least, or a step between sets that lie apart would have no end
SAME = 0.01  # as a share of a code's usual length, the distance within which two are one
CAPS = (0, 2, 3.5, 4.5, 5.5)  # by how much f is kept under the most that can be shown
SLIGHT = 1e-4  # the ridge on the features that f follows closely
# For each fit, the ridge on the code and on its bends. The best bound is taken.
RIDGES = ((1e4, 1e4), (0.03, 1e4), (0.02, 0.1), (0.003, 0.015))


def divergence(codes: Tensor, signs: Tensor, base_codes: Tensor, base_signs: Tensor) -> float:
    """In nats. Signs are columns that f follows closely: with the judge's, no gain comes free.

    Folds go by position, so the samples must be in an order that their maker could not choose.
    """
    n = len(codes)
    groups = _features(torch.cat([codes, base_codes]), torch.cat([signs, base_signs]), n)
    sizes = torch.tensor([each.shape[1] for each in groups])
    ridge = torch.tensor([(SLIGHT, *each) for each in RIDGES]).repeat_interleave(sizes, 1).T
    odds = _held_out_odds(torch.cat(groups, 1), ridge, n)
    # Selection has a ratio that rises steeply and then levels off, which a second fit can follow.
    best = odds[:, _bounds(odds, n).argmax()]
    again = F.pad(_whitened(torch.cat([_bent(best, n), odds], 1), n), (1, 0), value=1)
    reshaped = _held_out_odds(again, torch.full((again.shape[1], 1), SLIGHT), n)
    return max(0.0, float(_bounds(torch.cat([odds, reshaped], 1), n).max()))


def _bounds(odds: Tensor, n: int) -> Tensor:
    """One for each column. Here and below, the first n rows are p's.

    f is capped, or one of the base's samples that it overrates would decide the value.
    """
    most = math.log(len(odds) - n)  # the base's samples cannot show a region to be rarer than that
    capped = odds.double()[..., None].clamp(max=most - torch.tensor(CAPS).double())
    return (capped[:n].mean(0) - capped[n:].logsumexp(0) + most).amax(1)


def _held_out_odds(x: Tensor, ridge: Tensor, n: int) -> Tensor:
    """For each column of ridges, every row's log-odds by a regression that did not see it."""
    rows, fits = torch.arange(len(x)), ridge.shape[1]
    learned = _even_mix(len(x), n) * (rows[:, None] % FOLDS != torch.arange(FOLDS))
    weight = (learned * FOLDS / (FOLDS - 1)).repeat(1, fits)
    odds = _fit(x, (rows < n).float()[:, None], weight, ridge.repeat_interleave(FOLDS, 1))
    return odds.view(len(x), fits, FOLDS)[rows, :, rows % FOLDS]


def _even_mix(rows: int, n: int) -> Tensor:
    return torch.where(torch.arange(rows) < n, 0.5 / n, 0.5 / (rows - n))[:, None]


def _features(codes: Tensor, signs: Tensor, n: int) -> list[Tensor]:
    """Of the signs and the crowding; of the code; and of its bends."""
    standard = (codes - codes[n:].mean(0)) / (codes[n:].std(0) + 1e-6)
    bent = [_bent(each / (each[n:].std() + 1e-12), n) for each in signs.T]
    direct = _whitened(torch.cat([*bent, _crowding(standard, n)], 1), n)
    nearness = _squares(standard, standard[n : n + LANDMARKS]).div_(-2 * codes.shape[1]).exp_()
    bends = torch.cat([standard.abs(), nearness / (nearness[n:].std() + 1e-12)], 1)
    return [F.pad(direct, (1, 0), value=1), _whitened(standard, n), _whitened(bends, n)]


def _whitened(values: Tensor, n: int) -> Tensor:
    """Over an even mix of the two sets, so that gradient descent is quick."""
    weight = _even_mix(len(values), n)
    centred = values - weight.T @ values
    spreads, axes = torch.linalg.eigh((centred.T @ (weight * centred)).double())
    scales = (spreads.clamp(min=0) + 1e-3 * spreads.mean() + 1e-12).rsqrt()
    return centred.mm((axes * scales).float())


def _bent(values: Tensor, n: int) -> Tensor:
    """With a hinge at some quantiles of each set, so that f can follow a narrow band of them."""
    levels = (torch.arange(KNOTS) + 0.5) / KNOTS
    knots = torch.cat([values[:n].quantile(levels[::2]), values[n:].quantile(levels[1::2])])
    return torch.cat([values[:, None], (values[:, None] - knots).relu()], 1)


def _squares(these: Tensor, those: Tensor) -> Tensor:
    """Of the distances between them."""
    products = torch.addmm(those.square().sum(1), these, those.T, alpha=-2)
    return products.add_(these.square().sum(1, keepdim=True))


def _crowding(codes: Tensor, n: int) -> Tensor:
    """How much nearer each code is to another sample of p than to one of as many of q.

    No smooth function of one code sees that p repeats itself.
    """
    own, base, same = codes[:n], codes[n : 2 * n], SAME**2 * codes.shape[1]

    def nearest_other(these: Tensor, among: Tensor) -> Tensor:
        """No code is its own neighbour, nor is one that was picked from among q's samples."""
        blocks = (_squares(block, among) for block in these.split(128))  # which fit the cache
        return torch.cat([F.threshold(each, same, FAR, inplace=True).amin(1) for each in blocks])

    # Among p's own, a twin counts: the nearest is the code itself.
    twins = [_squares(block, own).topk(2, largest=False).values[:, 1] for block in own.split(128)]
    to_own = torch.cat([*twins, nearest_other(codes[n:], own)]).clamp(min=same)
    near = (to_own / nearest_other(codes, base)).log()[:, None] / 2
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
