"""Rank-normalised split R-hat and bulk ESS (Vehtari et al., 2021) for many parameters at once.

ArviZ gives the same numbers one parameter at a time, which for thousands takes longer than sampling.
"""

import hashlib
from threading import Lock

import cachetools
import numpy as np
from scipy import fft, special

_BLOCK = 2**18  # draws handled at once; small enough to stay in the processor's cache


def _content(draws: np.ndarray) -> tuple[tuple[int, ...], bytes]:
    return draws.shape, hashlib.sha1(np.ascontiguousarray(draws, float).data, usedforsecurity=False).digest()


@cachetools.cached(cachetools.LRUCache(32), key=_content, lock=Lock())  # saving and reporting both ask
def ess_and_r_hat(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bulk ESS and R-hat of draws shaped (parameter, chain, draw).

    Both are NaN for a parameter that never moves or is not finite, and for chains of under four draws.
    One chain's R-hat compares its two halves.
    """
    ess, r_hat = np.full((2, len(draws)), np.nan)
    half = draws.shape[2] // 2
    if half < 2:
        return ess, r_hat
    moving = np.flatnonzero(np.isfinite(draws).all((1, 2)) & (draws.max((1, 2)) > draws.min((1, 2))))
    step = max(1, _BLOCK // (draws.shape[1] * draws.shape[2]))
    for start in range(0, len(moving), step):
        rows = moving[start : start + step]
        split = np.concatenate([draws[rows, :, :half], draws[rows, :, -half:]], axis=1, dtype=float)
        bulk = _normal_scores(split)
        tail = _normal_scores(np.abs(split - np.median(split, (1, 2), keepdims=True)))
        with np.errstate(divide="ignore", invalid="ignore"):  # chains each stuck at their own value
            ess[rows], r_hat[rows] = _ess(bulk), np.fmax(_r_hat(bulk), _r_hat(tail))
    return ess, r_hat


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Blom's scores of each parameter's ranks, with tied draws sharing their mean rank."""
    flat = draws.reshape(len(draws), -1)
    size = flat.shape[1]
    order = np.argsort(flat, axis=1) + size * np.arange(len(flat))[:, None]
    ordered = flat.ravel()[order]
    fresh = np.ones(flat.shape, bool)
    fresh[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(fresh)
    ties = np.diff(starts, append=flat.size)
    by_half_rank = special.ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(flat.size)
    scores[order.ravel()] = np.repeat(by_half_rank[2 * (starts % size) + ties - 1], ties)
    return scores.reshape(draws.shape)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    length = draws.shape[2]
    between, within = draws.mean(2).var(1, ddof=1), draws.var(2, ddof=1).mean(1)
    return np.sqrt(between / within + (length - 1) / length)


def _ess(draws: np.ndarray) -> np.ndarray:
    """Sum the autocorrelations by Geyer's initial positive, monotone sequence of pairs."""
    count, chains, length = draws.shape
    means = draws.mean(2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(draws - means, padded)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(1), padded)[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(1, ddof=1))
    rho[:, 0] = 1
    pairs = rho[:, : 2 * max(1, (length - 1) // 2)].reshape(count, -1, 2).sum(2)
    kept = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    total = (np.minimum.accumulate(pairs[:, :-1], axis=1) * kept).sum(1)
    rows, stop = np.arange(count), kept.sum(1)
    last = np.where(pairs[rows, stop] >= 0, rho[rows, 2 * stop], np.maximum(rho[rows, 2 * stop], 0))
    return chains * length / np.maximum(2 * total - 1 + last, 1 / np.log10(chains * length))
