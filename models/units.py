"""A likelihood that is a sum over units, worked through a few units at a time.

A batch's arrays then stay in the processor's cache, and memory does not grow with the study.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
from jax import Array

from .arrays import Values


class Likelihood(NamedTuple):
    density: Callable[[Any, Values], Array]  # a `Partial`: one unit's [trial] log density, 0 for padding
    trials: Any  # arrays with a leading axis of units

    def __call__(self, values: Values) -> Array:
        """[unit, trial], from each parameter's [unit] values."""
        return _each(self.density, self.trials, values)


def _each(function: Callable[[Any, Values], Any], trials: Any, values: Values) -> Any:
    units = len(next(iter(values.values())))
    if units < 8 or jax.default_backend() != "cpu":
        return jax.vmap(function)(trials, values)
    batch = next((size for size in (4, 5, 3, 6, 7) if units % size == 0), 4)  # a remainder compiles twice
    return jax.lax.map(lambda unit: function(*unit), (trials, values), batch_size=batch)


@jax.custom_vjp
def total(likelihood: Likelihood, values: Values) -> Array:
    """The whole log likelihood. Each batch's gradient is taken along with its value."""
    return likelihood(values).sum(axis=-1).sum()


def _with_gradient(likelihood: Likelihood, values: Values) -> tuple[Array, Values]:
    unit = jax.value_and_grad(lambda *arguments: likelihood.density(*arguments).sum(), 1)
    sums, gradient = _each(unit, likelihood.trials, values)
    return sums.sum(), gradient


total.defvjp(
    _with_gradient, lambda gradient, weight: (None, jax.tree.map(partial(jax.lax.mul, weight), gradient))
)
