"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al., 2017, 2024).

It gives ArviZ's numbers for `reff=1`, but handles a block of observations at once and never holds more.
"""

import math

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from ..data.errors import InputError

_BLOCK = 2**19  # log-likelihood values in memory at once
MIN_DRAWS = 25  # leaves five in the tail


def pointwise_loo(log_likelihood: xr.DataArray) -> pd.DataFrame:
    """`elpd`, `p_loo` and `pareto_k` for each unit of an array along chain, draw and one more dimension."""
    (unit,) = set(log_likelihood.dims) - {"chain", "draw"}
    draws = log_likelihood.sizes["chain"] * log_likelihood.sizes["draw"]
    if draws < MIN_DRAWS:
        raise InputError(f"leaving out needs at least {MIN_DRAWS} draws of the log-likelihood, not {draws}")
    step, blocks = max(1, _BLOCK // draws), []
    for start in range(0, log_likelihood.sizes[unit], step):
        block = log_likelihood.variable.isel({unit: slice(start, start + step)}).load().transpose(unit, ...)
        values = np.ascontiguousarray(block.values, dtype=float).reshape(-1, draws)
        if not np.isfinite(values).all():
            raise InputError("its log-likelihood is not finite everywhere")
        blocks.append(_loo(np.sort(values)))
    return pd.DataFrame(np.concatenate(blocks), columns=["elpd", "p_loo", "pareto_k"])


def pareto_k_limit(draws: int) -> float:
    """The Pareto k above which an estimate from this many draws is unreliable."""
    return min(1 - 1 / math.log10(draws), 0.7)


def _loo(ordered: np.ndarray) -> np.ndarray:
    """From log-likelihoods (unit, draw) in rising order, so that the largest importance ratios lead."""
    draws = ordered.shape[1]
    size = int(min(draws / 5, 3 * math.sqrt(draws)))
    ratios = np.exp(ordered[:, :1] - ordered)
    cutoff = ratios[:, size : size + 1]
    excess = ratios[:, size - 1 :: -1] - cutoff
    with np.errstate(all="ignore"):
        k, sigma = _fit_pareto(excess)
        exponential = -np.log1p(-(np.arange(size, 0, -1) - 0.5) / size)
        tail = np.minimum(cutoff + sigma * exponential * special.exprel(k * exponential), 1)
        # A tail of tied ratios cannot be fitted. Left as it is, it is harmless if no ratio stands out.
        fitted = np.isfinite(tail).all(1, keepdims=True) & (sigma > 0)
        tail = np.where(fitted, tail, ratios[:, :size])
        k = np.where(fitted, k, np.where(cutoff > 0.5, 0.0, np.inf))
        # Outside the tail, weight times likelihood is the same for every draw.
        gain = np.log(tail) + ordered[:, :size] - ordered[:, :1]
    weighted = np.logaddexp(special.logsumexp(gain, axis=1), math.log(draws - size))
    elpd = ordered[:, 0] + weighted - np.log(tail.sum(1) + ratios[:, size:].sum(1))
    in_sample = ordered[:, -1] + np.log(np.exp(ordered - ordered[:, -1:]).mean(1))
    return np.column_stack([elpd, in_sample - elpd, k])


def _fit_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale, as columns, of a generalised Pareto for each rising row (Zhang & Stephens, 2009)."""
    size = excess.shape[1]
    points = 30 + int(math.sqrt(size))
    grid = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    theta = 1 / excess[:, -1:] + grid / (3 * excess[:, [int(size / 4 + 0.5) - 1]])
    shapes = np.column_stack([np.log1p(-column[:, None] * excess).mean(1) for column in theta.T])
    weights = special.softmax(size * (np.log(-theta / shapes) - shapes - 1), axis=1)
    mean = (theta * weights).sum(1, keepdims=True)
    k = np.log1p(-mean * excess).mean(1, keepdims=True)
    return (size * k + 5) / (size + 10), -k / mean  # a weak prior draws the shape toward 0.5
