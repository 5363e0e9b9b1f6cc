"""How much each image is preferred, by a Bradley-Terry fit."""

from collections.abc import Sequence

import numpy as np

# A weak Gaussian prior keeps an unbeaten image's strength finite, and separate groups on one scale.
PRIOR_PRECISION = 0.1


def strengths(
    winners: np.ndarray, losers: np.ndarray, images: int, ties: Sequence[tuple[int, int]] = ()
) -> np.ndarray:
    """The s that best fits P(i beats j) = sigmoid(s_i - s_j); NaN for an image never compared.

    A tie counts as half a win for each side.
    """
    from scipy.sparse import eye_array
    from sklearn.linear_model import LogisticRegression

    first, second = np.array(ties, np.int32).reshape(-1, 2).T
    weights = np.repeat([1.0, 0.5], [len(winners), 2 * len(ties)])
    winners, losers = np.r_[winners, first, second], np.r_[losers, second, first]
    compared = np.bincount(np.r_[winners, losers], minlength=images) > 0
    if not len(winners):
        return np.full(images, np.nan)
    # It wants two classes, so a last row of zeros, which no strength bears on, is a loss.
    one_hot = eye_array(images, format="csr")
    gaps = one_hot[np.r_[winners, 0]] - one_hot[np.r_[losers, 0]]
    model = LogisticRegression(C=1 / PRIOR_PRECISION, fit_intercept=False, solver="newton-cg")
    model.set_params(tol=1e-7 / len(winners)).fit(gaps, np.r_[weights > 0, 0], np.r_[weights, 1])
    # Rounded, so that equally strong images are ordered by name on every machine.
    return np.where(compared, model.coef_[0].round(5), np.nan)
