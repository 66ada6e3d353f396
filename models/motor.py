"""The observer's steps plus a lognormal motor time, on a grid of log times measured in steps.

Each bin's exact mass is spread by a quadratic B-spline. The density is therefore smooth, sums to one,
and costs three look-ups a trial. The spreading is part of the model: about 5% of timing noise.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .fast_form import BASIS, STEPS
from .task import DEADLINE

BINS, WIDTH = 96, 0.08
FIRST = -3.5 * WIDTH  # the fifth bin starts at one step, and the grid ends near 1,400
_EDGES = np.exp(FIRST + WIDTH * (np.arange(BINS) + 0.5))

# Late steps that share a bin are pooled at their mean.
_POOL = np.unique(np.floor(np.log(STEPS) / WIDTH), return_inverse=True)[1]
_MEMBERS = np.eye(_POOL.max() + 1, dtype="f4")[_POOL]
_REMAINDER = _EDGES - (STEPS @ _MEMBERS / _MEMBERS.sum(axis=0))[:, None]
_TRIANGLES = np.vstack([BASIS, STEPS == DEADLINE], dtype="f4") @ _MEMBERS
_LOG_REMAINDER = np.where(_REMAINDER > 1e-6, np.log(np.abs(_REMAINDER) + 1e-9), -99).astype("f4")
_LOG_REMAINDER[:, -3:] = 99  # the last bin in use takes the overflow


def cumulative_kernel(motor_steps: Array, motor_sd: Array) -> Array:
    """[knot + 1, bin] the chance of an answer by each bin's end, for each triangle of steps and for the deadline."""
    deviate = (_LOG_REMAINDER - jnp.log(motor_steps)) / motor_sd
    return _TRIANGLES @ (1 + jax.lax.erf(deviate / 2**0.5)) / 2


def _locate(table: Array, row: Array, log_steps: Array, width: int) -> tuple[Array, Array]:
    """[width, N] the entries that end just after each time, and how far it lies into its own."""
    position = jnp.clip((log_steps - FIRST) / WIDTH + 0.5, 2, BINS - 1.001)
    index = jnp.floor(position)
    start = row * BINS + index.astype(row.dtype) + 2 - width
    window = jax.lax.GatherDimensionNumbers(offset_dims=(1,), collapsed_slice_dims=(), start_index_map=(0,))
    entries = jax.lax.gather(table.ravel(), start[:, None], window, (width,), mode="promise_in_bounds")
    # Without the barrier XLA repeats the whole backward pass, unvectorised, for each entry.
    return jax.lax.optimization_barrier(tuple(entries.T)), position - index


def density_at(masses: Array, row: Array, log_steps: Array) -> Array:
    """[N] density of log time, from [row, bin] masses."""
    (a, b, c), t = _locate(masses, row, log_steps, 3)
    return (a * (1 - t) ** 2 + b * (1 + 2 * t * (1 - t)) + c * t**2) / (2 * WIDTH)


def cdf_at(cumulative: Array, row: Array, log_steps: Array) -> Array:
    """[N] the integral of that density, from the masses' running sums."""
    (a, b, c, d), t = _locate(cumulative, row, log_steps, 4)
    return (a * (1 - t) ** 3 + b * (4 + 3 * t**2 * (t - 2)) + c * (1 + 3 * t * (1 + t - t**2)) + d * t**3) / 6


def draw_times(
    steps: np.ndarray,
    step_ms: np.ndarray,
    motor_ms: np.ndarray,
    motor_sd: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The times in ms that the grid describes."""
    noise = rng.normal(size=(2, *steps.shape))
    return (step_ms * steps + motor_ms * np.exp(motor_sd * noise[0])) * np.exp(WIDTH / 3**0.5 * noise[1])
