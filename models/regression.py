"""The usual analysis, as a density for the same outcome as the observer's.

Times are shifted lognormal, with surprisal and entropy among the covariates. The odds of an error
depend on surprisal, and an error lands on a neighbouring key more often than chance.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import norm

from . import timing
from .arrays import Values
from .scripts import draw_from


class Trials(NamedTuple):
    used: np.ndarray  # [N] false for padding
    near: np.ndarray  # [N] the chance that an error on a neighbouring key gives the recorded answer
    far: np.ndarray  # [N] the same for an error on any other key
    times: timing.Times


def error_probability(values: Values, covariates: Mapping[str, np.ndarray]) -> Array:
    slope = values.get("error_surprisal", 0) * covariates.get("time_surprisal", 0)
    rate = values.get("error_rate", 0)
    return rate * jnp.exp(slope) / (1 + rate * jnp.expm1(slope))


def log_density(trials: Trials, values: Values) -> Array:
    """[N] for one unit."""
    error, near = error_probability(values, trials.times.covariates), values.get("error_neighbour", 1)
    answer = (1 - error) * trials.times.hit + error * (near * trials.near + (1 - near) * trials.far)
    centre, sd = jnp.log(values["motor_ms"]), values["motor_sd"]
    log_density = timing.log_density(
        values,
        trials.times,
        lambda at: answer * norm.pdf(at, centre, sd),
        lambda at: norm.cdf(at, centre, sd),
    )
    return jnp.where(trials.used, log_density, 0)


def draw_own(
    values: Mapping[str, np.ndarray],
    covariates: Mapping[str, np.ndarray],
    target: np.ndarray,
    neighbours: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Answers, and times before `timing` has its say."""
    shape, locations = target.shape, len(neighbours)
    anywhere = (target + rng.integers(1, locations, shape)) % locations
    error = np.where(
        rng.random(shape) < values.get("error_neighbour", 1), draw_from(neighbours[target], rng), anywhere
    )
    response = np.where(rng.random(shape) < np.asarray(error_probability(values, covariates)), error, target)
    return response, values["motor_ms"] * np.exp(values["motor_sd"] * rng.normal(size=shape))
