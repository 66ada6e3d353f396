"""Draws from the noisy channel, as smooth functions of fixed base noise."""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.ndimage import map_coordinates
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from .observer import Evidence, Observer, evidence

LOG_KAPPA = np.linspace(np.log(0.01), np.log(1000), 256)
NORMAL_QUANTILE = np.linspace(0, 5.5, 256)


@cache
def _von_mises_table() -> np.ndarray:
    """|angle| by log kappa and by the normal deviate of the same quantile, in which it is nearly linear."""
    from scipy.special import ndtr

    angle = np.linspace(np.pi, 0, 4097)
    density = np.exp(np.exp(LOG_KAPPA)[:, None] * (np.cos((angle[1:] + angle[:-1]) / 2) - 1))
    tails = np.pad(density.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.array([np.interp(2 * ndtr(-NORMAL_QUANTILE), tail / tail[-1], angle) for tail in tails], "f4")


def von_mises_quantile(uniform: Array, kappa: ArrayLike) -> Array:
    """The inverse CDF of a von Mises distribution about zero."""
    deviate = ndtri(jnp.clip(uniform, 1e-7, 1 - 1e-7))
    row = (jnp.log(kappa) - LOG_KAPPA[0]) / (LOG_KAPPA[1] - LOG_KAPPA[0])
    where = jnp.broadcast_arrays(row, jnp.abs(deviate) / NORMAL_QUANTILE[1])
    return jnp.sign(deviate) * map_coordinates(jnp.asarray(_von_mises_table()), where, 1, mode="nearest")


def draw_sample(uniforms: Array, target: ArrayLike, angles: ArrayLike, observer: Observer) -> Evidence:
    """One sample of `target` (K for the centre), from [2, ...] uniform noise."""
    angles = jnp.asarray(angles)
    present = jnp.asarray(target) < len(angles)
    on_ring = jnp.where(
        present, uniforms[0] >= observer.false_negative, uniforms[0] < observer.false_positive
    )
    near = angles.at[target].get(mode="clip") + von_mises_quantile(uniforms[1], observer.kappa)
    return evidence(jnp.where(present, near, 2 * jnp.pi * uniforms[1]), on_ring)
