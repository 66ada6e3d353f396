"""The reference likelihood: the policy's own probabilities, averaged over paths of samples.

Within a trial the evidence does not depend on the actions. Along one path, the chance of first
choosing j at step t is the policy's probability of j at t times its probabilities of waiting before.
No action is sampled on the trial in question, and with a fixed key the result is smooth in kappa.
"""

import jax
import jax.numpy as jnp
from jax import Array

from .task import DEADLINE, Lanes, Policy, Screen, Script, begin, choose, select, sense, step, view_of


def _reach_last_target(screen: Screen, script: Script, policy: Policy, key: Array) -> Lanes:
    """One lane a run, each stopped on its last target after the first sample, with what it carried."""
    key, first_key = jax.random.split(key)
    lanes = begin(screen, script, len(script.starts) - 1, first_key)
    if screen.chain is None:
        return lanes
    last = jnp.asarray(script.starts)[1:] - 2

    def one_step(carry: tuple[Lanes, Array]) -> tuple[Lanes, Array]:
        lanes, (key, acting, sensing) = carry[0], jax.random.split(carry[1], 3)
        following, _ = step(
            screen, script, lanes, choose(policy(view_of(screen, script, lanes)), acting), sensing
        )
        return select(lanes.trial < last, following, lanes), key

    return jax.lax.while_loop(lambda carry: (carry[0].trial < last).any(), one_step, (lanes, key))[0]


def _action_probabilities(
    screen: Screen, script: Script, policy: Policy, key: Array, fixations: Array
) -> Array:
    """[step, fixation, path, action]"""

    def one_step(lanes: Lanes, key: Array) -> tuple[Lanes, Array]:
        view = view_of(screen, script, lanes)
        logits = jax.vmap(lambda at: policy(view._replace(fixation=jnp.full_like(lanes.clock, at))))(
            fixations
        )
        return sense(screen, script, lanes, key), jax.nn.softmax(logits)

    reaching, sensing = jax.random.split(key)
    lanes = _reach_last_target(screen, script, policy, reaching)
    return jax.lax.scan(one_step, lanes, jax.random.split(sensing, DEADLINE))[1]


def _first_choices(from_centre: Array) -> Array:
    """[path, location, step] from the [step, path, action] probabilities while still at the centre."""
    waited = jnp.cumprod(jnp.concatenate([jnp.ones_like(from_centre[:1, :, -1]), from_centre[:-1, :, -1]]), 0)
    return (waited[..., None] * from_centre[..., :-1]).transpose(1, 2, 0)


@jax.jit
def first_choices(screen: Screen, script: Script, policy: Policy, key: Array) -> Array:
    """[run, choice, onset] for the last target of each run; what is missing from one is a time-out.

    Average over runs that repeat one trial to get its likelihood.
    """
    return _first_choices(
        _action_probabilities(screen, script, policy, key, jnp.array([len(screen.angles)]))[:, 0]
    )


@jax.jit
def joint_table(screen: Screen, script: Script, policy: Policy, key: Array) -> Array:
    """[choice, onset, arrival] averaged over runs that all end on the same target."""
    locations = len(screen.angles)
    target = jnp.asarray(script.target)[-1 if screen.chain is None else -2]
    moves = _action_probabilities(screen, script, policy, key, jnp.arange(locations + 1))
    first = _first_choices(moves[:, locations])

    def look_back(later: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        """`later` is [path, fixation, arrival], given the fixation that this step's action leaves."""
        move, chosen, clock = now
        later = later.at[:, target].set(clock)
        return jnp.einsum("fpa,pat->pft", move, later), jnp.einsum("pj,pjt->jt", chosen, later[:, :-1])

    never = jnp.zeros((len(first), locations + 1, DEADLINE))
    _, joint = jax.lax.scan(
        look_back, never, (moves, first.transpose(2, 0, 1), jnp.eye(DEADLINE)), reverse=True
    )
    return joint.transpose(1, 0, 2) / len(first)
