"""The observer's steps plus a lognormal motor time, on a grid of log times measured in steps.

Each bin's exact mass is spread by a quadratic B-spline. The density is therefore smooth, sums to one,
and costs three look-ups a trial. The spreading is part of the model: about 5% of timing noise.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammainc

from .arrays import AnyArray
from .fast_form import BASIS, STEPS
from .task import DEADLINE

BINS, WIDTH = 96, 0.08
FIRST = -0.5  # the grid runs from about 0.75 to 1,000 steps
_EDGES = np.exp(FIRST + WIDTH * (np.arange(BINS) + 0.5))

# A step lasts a gamma-distributed time. Were all steps equally long, the density would have a bump for
# each, and fitting bumps to noise splits the posterior into many modes.
STEP_SHAPE = 3
_CUTS = np.r_[np.arange(0, 3, 0.3), np.geomspace(3, 130, 38), np.inf]  # decision times, in mean steps
_GAPS = np.diff(_CUTS).clip(max=13).astype("f4")[:, None]
_DURATIONS = np.diff(gammainc(STEP_SHAPE * STEPS[:, None], STEP_SHAPE * _CUTS))
_TRIANGLES = (np.vstack([BASIS, STEPS == DEADLINE]) @ _DURATIONS).astype("f4")
_REMAINDER = _EDGES - (_CUTS[:-1, None] - _GAPS / 2)  # from one gap before each interval's middle
_LOG_REMAINDER = np.where(_REMAINDER > 1e-6, np.log(np.abs(_REMAINDER) + 1e-9), -99).astype("f4")
_LOG_REMAINDER[:, :3], _LOG_REMAINDER[:, -3:] = -99, 99  # the outermost bins in use take what lies beyond


def cumulative_kernel(motor_steps: AnyArray, motor_sd: AnyArray) -> Array:
    """[knot + 1, bin] the chance of an answer by each bin's end, for each triangle and the deadline."""
    # The motor time is widened by each interval's width, so that a narrow one leaves no ripples.
    mean = motor_steps * jnp.exp(motor_sd**2 / 2)
    variance = jnp.log1p((mean**2 * jnp.expm1(motor_sd**2) + _GAPS**2 / 4) / (mean + _GAPS) ** 2)
    deviate = (_LOG_REMAINDER - (jnp.log(mean + _GAPS) - variance / 2)) * jax.lax.rsqrt(variance)
    return _TRIANGLES @ (1 + jax.lax.erf(deviate / 2**0.5)) / 2


def _locate(table: Array, row: AnyArray, log_steps: Array, width: int) -> tuple[Array, Array]:
    """[width, N] the entries that end just after each time, and how far it lies into its own."""
    position = jnp.clip((log_steps - FIRST) / WIDTH + 0.5, 2, BINS - 1.001)
    index = jnp.floor(position)
    start = row * BINS + index.astype(row.dtype) + 2 - width
    window = jax.lax.GatherDimensionNumbers(offset_dims=(1,), collapsed_slice_dims=(), start_index_map=(0,))
    entries = jax.lax.gather(table.ravel(), start[:, None], window, (width,), mode="promise_in_bounds")
    # Without the barrier XLA repeats the whole backward pass, unvectorised, for each entry.
    return jax.lax.optimization_barrier(tuple(entries.T)), position - index


def density_at(masses: Array, row: AnyArray, log_steps: Array) -> Array:
    """[N] density of log time, from [row, bin] masses."""
    (a, b, c), t = _locate(masses, row, log_steps, 3)
    return (a * (1 - t) ** 2 + b * (1 + 2 * t * (1 - t)) + c * t**2) / (2 * WIDTH)


def cdf_at(cumulative: Array, row: AnyArray, log_steps: Array) -> Array:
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
    noise, steps = rng.normal(size=(2, *steps.shape)), rng.gamma(STEP_SHAPE * steps) / STEP_SHAPE
    return (step_ms * steps + motor_ms * np.exp(motor_sd * noise[0])) * np.exp(WIDTH / 3**0.5 * noise[1])
