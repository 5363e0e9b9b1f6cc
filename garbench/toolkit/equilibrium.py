"""The class shares at which an adversarial ranking game settles. See docs/methods.md."""

import math
from collections.abc import Sequence

from garbench.core.errors import InputError


def equilibrium_shares(score_vector: Sequence[float]) -> list[float]:
    """Each class's expected share of the samples, given full lists and a free ranker.

    `score_vector` holds the ranker's target for each class, and last the fake's. With q its
    softmax, share_i = max(0, (q_i − τ) / (τ − q_fake)), where τ makes the shares sum to 1.
    """
    scores = [float(score) for score in score_vector]
    if len(scores) < 2 or not all(map(math.isfinite, scores)) or scores[-1] >= max(scores[:-1]):
        raise InputError(
            "A score vector holds a finite score for each class and then one for the fake, which "
            "must be below the best class's."
        )
    # The softmax's denominator cancels out of the shares.
    *classes, fake = (math.exp(score - max(scores)) for score in scores)
    # τ is the mean of q_fake and the q of every generated class, and those are the ones above τ.
    above = [fake]
    for q in sorted(classes, reverse=True):
        if q > sum(above) / len(above):
            above.append(q)
    tau = sum(above) / len(above)
    return [max(0.0, (q - tau) / (tau - fake)) for q in classes]
