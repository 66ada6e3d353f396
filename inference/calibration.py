"""Simulation-based calibration (Talts et al., 2018), with bands that hold for all parameters at once.

If the inference is right, a true value drawn from the prior ranks uniformly among its posterior draws,
and 90% intervals cover it 90% of the time. Each of a recovery's checks gets an equal share of ALPHA.
"""

import numpy as np
from scipy.stats import binom

from .experiment import RANKED

ALPHA = 0.05  # the chance that right inference fails any check
POINTS = np.arange(1, 20) / 20  # where the ranks' cumulative distribution is read
_SIMULATIONS = 100_000


def coverage_band(replicates: int, parameters: int) -> tuple[float, float]:
    """The shares of 90% intervals that may cover the truth."""
    low, high = binom.interval(1 - ALPHA / (2 * parameters), replicates, 0.9)
    return low / replicates, high / replicates


def rank_counts(ranks: np.ndarray) -> np.ndarray:
    """[point] how many ranks fall below each point."""
    return ((np.asarray(ranks)[:, None] + 0.5) / (RANKED + 1) < POINTS).sum(axis=0)


def rank_band(replicates: int, parameters: int) -> np.ndarray:
    """[2, point] the least and most of `rank_counts`, at all points together (Säilynoja et al., 2022)."""
    shares = np.diff(POINTS, prepend=0, append=1)
    counts = np.random.default_rng(0).multinomial(replicates, shares, _SIMULATIONS).cumsum(axis=1)[:, :-1]
    possible = np.arange(replicates + 1)[:, None]
    tails = np.minimum(binom.cdf(possible, replicates, POINTS), binom.sf(possible - 1, replicates, POINTS))
    extremes = np.take_along_axis(tails, counts, axis=0).min(axis=1)
    allowed = tails >= np.quantile(extremes, ALPHA / (2 * parameters), method="lower")
    return np.stack([allowed.argmax(axis=0), replicates - allowed[::-1].argmax(axis=0)])
