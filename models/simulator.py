"""The full sequential simulator: an observer and a policy play a script, sample by sample."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .task import DEADLINE, Lanes, Policy, Screen, Script, begin, choose, step, view_of

NEVER = DEADLINE + 1  # the step recorded for something that did not happen by the deadline


class Outcomes(NamedTuple):
    """One entry a trial."""

    choice: np.ndarray  # the first location chosen; K if none was
    onset: np.ndarray  # its step
    arrival: np.ndarray  # the step at which the target was chosen
    wrong_looks: np.ndarray

    def reward(self, error_cost: float | np.ndarray) -> np.ndarray:
        return np.maximum(1 - self.arrival / DEADLINE, 0) - error_cost * self.wrong_looks


@partial(jax.jit, static_argnames="width")
def _play(screen: Screen, script: Script, policy: Policy, runs: Array, key: Array, width: int) -> Array:
    centre, trials = len(screen.angles), len(script.target)
    blank = jnp.tile(jnp.array([centre, NEVER, NEVER, 0], jnp.int32), (width, 1))

    def one_step(carry: tuple[Lanes, Array, Array, Array]) -> tuple[Lanes, Array, Array, Array]:
        lanes, record, records, key = carry
        key, acting, sensing = jax.random.split(key, 3)
        action = choose(policy(view_of(screen, script, lanes)), acting)
        following, feedback = step(screen, script, lanes, action, sensing)
        choice, onset, _, wrong_looks = record.T
        first = (choice == centre) & (action < centre)
        arrival = jnp.where(feedback.hit, lanes.clock, NEVER)
        choice, onset = jnp.where(first, action, choice), jnp.where(first, lanes.clock, onset)
        record = jnp.stack([choice, onset, arrival, wrong_looks + feedback.wrong], axis=1)
        where = jnp.where(feedback.done & (lanes.run < runs), lanes.trial, trials)
        records = records.at[where].set(record, mode="drop")
        return following, jnp.where(feedback.done[:, None], blank, record), records, key

    key, first_key = jax.random.split(key)
    start = (begin(screen, script, width, first_key), blank, jnp.zeros((trials, 4), jnp.int32), key)
    return jax.lax.while_loop(lambda carry: carry[0].run.min() < runs, one_step, start)[2]


def play(screen: Screen, script: Script, policy: Policy, seed: int) -> Outcomes:
    """What happens on each trial of the script, centre trials included."""
    trials, runs = len(script.target), len(script.starts) - 1

    def padded(values: np.ndarray) -> np.ndarray:  # to a few sizes, each compiled once
        size = 1 << len(values).bit_length()
        return np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1), mode="edge")

    # Long runs get fewer lanes, which would otherwise idle while the slowest run ends.
    width = min(512 if screen.chain is None else 128, 1 << (runs - 1).bit_length())
    records = _play(screen, jax.tree.map(padded, script), policy, runs, jax.random.key(seed), width)
    return Outcomes(*np.asarray(records)[:trials].T)
