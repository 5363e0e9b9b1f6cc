"""How much each image is preferred, by a Bradley-Terry fit."""

import numpy as np

from garbench_builtin.datasets.sheets.votes import Votes

# A weak Gaussian prior keeps an unbeaten image's strength finite, and separate groups on one scale.
PRIOR_PRECISION = 0.1


def strengths(votes: Votes, images: int) -> np.ndarray:
    """The s that best fits P(i beats j) = sigmoid(s_i - s_j); NaN for an image never compared.

    A tie counts as half a win for each side.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    winners, losers = votes.pairs()
    weights = np.repeat([1.0, 0.5], [len(winners), 2 * len(votes.ties)])
    ties = np.array(votes.ties, np.int32).reshape(-1, 2)
    winners = np.concatenate([winners, ties[:, 0], ties[:, 1]])
    losers = np.concatenate([losers, ties[:, 1], ties[:, 0]])

    def loss_and_gradient(strength: np.ndarray) -> tuple[float, np.ndarray]:
        margin = strength[winners] - strength[losers]
        loss = PRIOR_PRECISION / 2 * strength @ strength - weights @ log_expit(margin)
        surprise = weights * expit(-margin)
        pull = np.bincount(winners, surprise, images) - np.bincount(losers, surprise, images)
        return loss, PRIOR_PRECISION * strength - pull

    fit = minimize(loss_and_gradient, np.zeros(images), jac=True, method="L-BFGS-B", tol=1e-10)
    compared = np.bincount(winners, minlength=images) + np.bincount(losers, minlength=images) > 0
    # Rounded, so that equally strong images are ordered by name on every machine.
    return np.where(compared, fit.x.round(6), np.nan)
