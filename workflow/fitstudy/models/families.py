"""The distributions of the generalized linear models that have a log link."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.elementary import log
from fitstudy_kernels.optimize.losses import GAMMA, POISSON, Loss


class Family(NamedTuple):
    """A distribution with the mean μ = exposure · exp(score).

    Parameters
    ----------
    loss : Loss
        Half the deviance, up to a constant, as a function of ln μ.
    is_count : bool
        If true, the variance is μ and the target may be 0. Otherwise, the variance is an unknown
        dispersion times μ², and the target is positive.
    """

    loss: Loss
    is_count: bool

    def compute_variance(self, mean: np.ndarray) -> np.ndarray:
        """Return the variance at `mean`, for a dispersion of 1."""
        return mean if self.is_count else mean * mean

    def compute_minimum_losses(self, target: np.ndarray) -> np.ndarray:
        """Return each row's `loss` at μ = `target`, where its deviance is 0."""
        log_target = log(np.where(target > 0, target, 1.0))
        return target * (1 - log_target) if self.is_count else 1 + log_target

    def estimate_rate(self, target: np.ndarray, exposure: np.ndarray, weights: np.ndarray) -> float:
        """Return the constant μ / `exposure` that minimizes the weighted loss of `target`."""
        if self.is_count:
            return float((weights * target).sum() / (weights * exposure).sum())
        return float((weights * target / exposure).sum() / weights.sum())


FAMILIES = {  # by kind
    "poisson": Family(Loss(POISSON), is_count=True),
    "gamma": Family(Loss(GAMMA), is_count=False),
}
