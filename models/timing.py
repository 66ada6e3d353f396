"""From a model's own time to a person's milliseconds, as the observer and the regression share it.

    time = shift_ms + exp(effects of the trial's covariates) * the model's time

except on a lapse. The density is renormalised over the window of times that were kept, and a
time-out counts as the probability of being later than its deadline.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from .arrays import AnyArray, Values

LAPSE_MEDIAN_MS = 700.0
LAPSE_SCALE = 0.6  # of a log-logistic, whose tails reach any positive time


class Times(NamedTuple):
    """One unit's trials. What a design lacks is None, and costs nothing."""

    rt: np.ndarray  # [N] ms
    covariates: dict[str, np.ndarray]  # each [N], named as its parameter
    hit: np.ndarray  # [N] 1 if the recorded answer allows the target
    guess: np.ndarray  # [N] the share of locations that it allows
    lapse_density: np.ndarray  # [N] per ms
    low: np.ndarray  # the window, in ms
    high: np.ndarray | None
    deadline: np.ndarray | None  # [N] ms on a time-out, else 0


def lapse_cdf(ms: AnyArray) -> AnyArray:
    return 1 / (1 + (LAPSE_MEDIAN_MS / (ms + 1e-6)) ** (1 / LAPSE_SCALE))


def lapse_density(ms: np.ndarray) -> np.ndarray:
    return np.asarray(lapse_cdf(ms) * (1 - lapse_cdf(ms)) / (LAPSE_SCALE * ms))


def log_scale(values: Values, covariates: Mapping[str, np.ndarray]) -> Array:
    return jnp.asarray(sum(values[name] * column for name, column in covariates.items()))


def log_density(
    values: Values,
    times: Times,
    density: Callable[[Array], Array],
    cdf: Callable[[Array], Array],
) -> Array:
    """[N] log density of each answer and its time in seconds.

    `density` is the model's, of the trial's answer and the log of its own time; `cdf` is for any answer.
    """
    scale, lapse, attentive = log_scale(values, times.covariates), values["lapse"], 1 - values["lapse"]

    def elapsed(ms: np.ndarray) -> Array:
        return jnp.maximum(ms - values["shift_ms"], 1e-3)

    def before(ms: np.ndarray) -> Array:
        return attentive * cdf(jnp.log(elapsed(ms)) - scale) + lapse * lapse_cdf(ms)

    answer = times.guess + values.get("lapse_correct", 0) * (times.hit - times.guess)
    own = density(jnp.log(elapsed(times.rt)) - scale) / elapsed(times.rt)
    likelihood = 1000 * (attentive * own + lapse * answer * times.lapse_density)
    top = 1.0 if times.high is None else before(times.high)
    if times.deadline is not None:
        likelihood = jnp.where(
            times.deadline > 0, jnp.maximum(top - before(times.deadline), 1e-7), likelihood
        )
    return jnp.log((likelihood + 1e-20) / jnp.maximum(top - before(times.low), 1e-6))


def draw_responses(
    values: Mapping[str, np.ndarray],
    covariates: Mapping[str, np.ndarray],
    target: np.ndarray,
    response: np.ndarray,
    own_ms: np.ndarray,
    locations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Answers and times in ms from the model's own."""
    shape = own_ms.shape
    lapsed = rng.random(shape) < values["lapse"]
    guess = np.where(
        rng.random(shape) < values.get("lapse_correct", 1), target, rng.integers(locations, size=shape)
    )
    late = LAPSE_MEDIAN_MS * np.exp(rng.logistic(0, LAPSE_SCALE, shape))
    timely = values["shift_ms"] + np.exp(np.asarray(log_scale(values, covariates))) * own_ms
    return np.where(lapsed, guess, response), np.where(lapsed, late, timely)


def neighbours(locations: int, circular: bool) -> np.ndarray:
    """[K, K] where a slip from each location lands: keys lie in a row, and places to look at on a ring."""
    apart = np.abs(np.subtract.outer(*[np.arange(locations)] * 2))
    adjacent = (apart == 1) | (circular & (apart == locations - 1))
    return adjacent / adjacent.sum(axis=1, keepdims=True)
