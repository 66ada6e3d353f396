"""What each policy sees, and its network.

The networks use only operations that JAX and PyTorch share, so training differentiates the very
function that simulation runs.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ..models.task import DEADLINE, View

type Tensor = Any  # of JAX, NumPy or PyTorch
type Weights = Mapping[str, Tensor]

FIXATED = 2  # its column among the scorer's inputs
STILLNESS = 5.0


class Architecture(NamedTuple):
    inputs: Callable[[View], tuple[Array, Array]]  # for the actor and for the critic
    actor: Callable[[Weights, Tensor], Tensor]
    critic: Callable[[Weights, Tensor], Tensor]
    layers: Callable[[int, int, int], dict[str, tuple[int, int]]]  # from both input sizes and the actions


def _dense(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _two_layers(weights: Weights, hidden: str, output: str, inputs: Tensor) -> Tensor:
    return _dense(weights, output, _dense(weights, hidden, inputs).clip(min=0))


def paper_inputs(view: View) -> tuple[Array, Array]:
    both = jnp.concatenate([view.states, view.symbols], axis=-1)
    return both, both


def scorer_inputs(view: View) -> tuple[Array, Array]:
    """[lanes, K + 1, 10] one row for each action, and a [lanes, 11] summary for the critic.

    Had the fixated symbol been the target the trial would be over, so the others share its probability.
    """
    actions = jnp.arange(view.symbols.shape[-1])
    fixated, centre = actions == view.fixation[:, None], actions == len(view.angles)
    others = jnp.where(fixated, 0, view.symbols + 1e-30)
    share = others / others.sum(axis=-1, keepdims=True)
    log_odds = jnp.log((view.symbols + 1e-3) / (1.001 - view.symbols)) / 2
    best = share.max(axis=-1, keepdims=True)
    held = (fixated * view.symbols).sum(axis=-1, keepdims=True)
    # How far apart each location and its nearest neighbour look.
    chord = 1 - jnp.cos(view.angles[:, None] - view.angles) + 2 * jnp.eye(len(view.angles))
    spacing = jnp.log(chord.min(axis=1) + 1e-3) + 1
    spacing = jnp.append(spacing, spacing.mean())
    kappa, cost = jnp.log(view.kappa)[:, None], jnp.log(view.error_cost)[:, None]
    clock = 3 * view.clock[:, None] / DEADLINE
    actor = jnp.broadcast_arrays(
        share, log_odds * ~fixated, fixated, centre, best, held, kappa, cost, spacing, clock
    )
    summary = (best, log_odds.max(axis=-1, keepdims=True), (share**2).sum(axis=-1, keepdims=True))
    place = (share[:, -1:], fixated[:, -1:], held, clock)
    critic = jnp.broadcast_arrays(*summary, *place, kappa, cost, spacing[-1], jnp.log(len(actions) / 8))
    return jnp.stack(actor, axis=-1), jnp.concatenate(critic, axis=-1)


def _score(weights: Weights, inputs: Tensor) -> Tensor:
    """An untrained agent tends to keep still. One that starts restless settles for guessing at once."""
    learned = _two_layers(weights, "scorer", "actor", inputs) + _dense(weights, "direct", inputs)
    return learned[..., 0] + STILLNESS * inputs[..., FIXATED]


ARCHITECTURES = {
    # Figure 6 of Cho & Lewis: 20 ReLU units shared by actor and critic.
    "paper": Architecture(
        paper_inputs,
        lambda weights, inputs: _two_layers(weights, "shared", "actor", inputs),
        lambda weights, inputs: _two_layers(weights, "shared", "critic", inputs)[..., 0],
        lambda seen, _, actions: {"shared": (seen, 20), "actor": (20, actions), "critic": (20, 1)},
    ),
    # One scorer for all actions, so that it serves any number of locations.
    "scorer": Architecture(
        scorer_inputs,
        _score,
        lambda weights, inputs: _two_layers(weights, "summary", "critic", inputs)[..., 0],
        lambda seen, summary, _: {
            "scorer": (seen, 20),
            "actor": (20, 1),
            "direct": (seen, 1),
            "summary": (summary, 48),
            "critic": (48, 1),
        },
    ),
}


def _paper_logits(weights: Weights, view: View) -> Array:
    return ARCHITECTURES["paper"].actor(weights, paper_inputs(view)[0])


def _scorer_logits(weights: Weights, view: View) -> Array:
    return ARCHITECTURES["scorer"].actor(weights, scorer_inputs(view)[0])


def _threshold_logits(weights: Weights, view: View) -> Array:
    """Look at a symbol once its posterior odds pass `odds` times the error cost; otherwise stay."""
    margin = jnp.log((view.symbols + 1e-9) / (1 - view.symbols + 1e-6)) - jnp.log(view.error_cost)[:, None]
    look = weights["sharpness"] * (margin - jnp.log(weights["odds"]))
    fixated = jax.nn.one_hot(view.fixation, view.symbols.shape[-1], dtype=bool)
    return jnp.where(fixated, jnp.maximum(look, 0), look)


LOGITS = {"paper": _paper_logits, "scorer": _scorer_logits, "threshold": _threshold_logits}
