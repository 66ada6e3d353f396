"""Advantage actor-critic. JAX plays the task, PyTorch takes the gradient, and only reward teaches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from itertools import cycle
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array

from ..models.task import Lanes, Screen, Script, begin, choose, step, view_of
from .networks import ARCHITECTURES, Weights
from .policy import Policy
from .recipes import Recipe

CURVE_POINTS = 60
GAINS = {"actor": 0.01, "critic": 1.0}  # of orthogonal weights


class Batch(NamedTuple):
    """[rollout, environments, ...]"""

    actor_inputs: Array
    critic_inputs: Array
    action: Array
    returns: Array


@partial(jax.jit, static_argnames="recipe")
def _rollout(
    screen: Screen, script: Script, lanes: Lanes, weights: Weights, key: Array, recipe: Recipe
) -> tuple[Lanes, Array, Batch, Array]:
    """Play a few steps; also give the reward and the number of target trials among them."""
    network = ARCHITECTURES[recipe.architecture]

    def one_step(lanes: Lanes, keys: Array) -> tuple[Lanes, tuple[Array, ...]]:
        seen, summary = network.inputs(view_of(screen, script, lanes))
        action = choose(network.actor(weights, seen), keys[0])
        on_target = jnp.asarray(script.target)[lanes.trial] < len(screen.angles)
        lanes, feedback = step(screen, script, lanes, action, keys[1])
        return lanes, (seen, summary, action, feedback.reward, feedback.done, on_target)

    def look_back(later: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        (next_return, next_value), (reward, done, value) = later, now
        future = recipe.trace * next_return + (1 - recipe.trace) * next_value
        returns = reward + recipe.discount * ~done * future  # a trial's end is terminal
        return (returns, value), returns

    key, playing = jax.random.split(key)
    lanes, history = jax.lax.scan(one_step, lanes, jax.random.split(playing, (recipe.rollout, 2)))
    seen, summary, action, reward, done, on_target = history
    last = network.critic(weights, network.inputs(view_of(screen, script, lanes))[1])
    _, returns = jax.lax.scan(
        look_back, (last, last), (reward, done, network.critic(weights, summary)), reverse=True
    )
    score = jnp.stack([(reward * on_target).sum(), (done & on_target).sum()])
    return lanes, key, Batch(seen, summary, action, returns), score


def _initial_weights(
    layers: dict[str, tuple[int, int]], orthogonal: bool, rng: np.random.Generator
) -> dict[str, torch.Tensor]:
    """The usual orthogonal start of A2C or uniform one of PyTorch, from our own seed."""
    weights = {}
    for name, size in layers.items():
        if orthogonal:
            left, _, right = np.linalg.svd(rng.normal(size=size), full_matrices=False)
            parts = GAINS.get(name, 2**0.5) * left @ right, np.zeros(size[1])
        else:
            parts = rng.uniform(-1, 1, size) / size[0] ** 0.5, rng.uniform(-1, 1, size[1]) / size[0] ** 0.5
        weights[f"{name}.weight"], weights[f"{name}.bias"] = parts
    return {name: torch.tensor(values).float().requires_grad_() for name, values in weights.items()}


@contextmanager
def _one_thread() -> Iterator[None]:
    """The networks are too small to gain from more, and PyTorch's idle threads would starve JAX."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_thread()
def a2c(
    tasks: Sequence[tuple[Screen, Script]], recipe: Recipe, seed: int, progress: Callable[[float], None]
) -> Policy:
    """Train one policy on the tasks in turn."""
    network, key = ARCHITECTURES[recipe.architecture], jax.random.key(seed)
    tasks = jax.device_put(tasks)
    start = jax.jit(begin, static_argnames="lanes")
    lanes = [start(*task, recipe.environments, jax.random.fold_in(key, i)) for i, task in enumerate(tasks)]
    seen, summary = jax.eval_shape(lambda: network.inputs(view_of(*tasks[0], lanes[0])))
    layers = network.layers(seen.shape[-1], summary.shape[-1], len(tasks[0][0].angles) + 1)
    weights = _initial_weights(layers, recipe.orthogonal, np.random.default_rng(seed))
    arrays = {name: tensor.detach().numpy() for name, tensor in weights.items()}  # views that follow training
    optimiser = torch.optim.Adam(weights.values(), betas=recipe.adam, fused=True)

    updates = max(1, recipe.steps // (recipe.environments * recipe.rollout))
    scores = np.zeros((min(CURVE_POINTS, updates), 2))
    for update, turn in zip(range(updates), cycle(range(len(tasks))), strict=False):
        done = update / updates
        lanes[turn], key, played, score = _rollout(*tasks[turn], lanes[turn], arrays, key, recipe)
        seen, summary, action, returns = (torch.from_numpy(np.array(part)) for part in played)

        log_policy = network.actor(weights, seen).log_softmax(dim=-1)
        advantage = returns - network.critic(weights, summary)
        chosen = log_policy.gather(-1, action.long()[..., None])[..., 0]
        entropy = -(log_policy.exp() * log_policy).sum(dim=-1)
        loss = -chosen * advantage.detach() - recipe.entropy_at(done) * entropy + 0.5 * advantage**2

        optimiser.param_groups[0]["lr"] = recipe.learning_rate_at(done)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
        scores[int(done * len(scores))] += np.asarray(score)
        progress(done)

    curve = (scores[:, 0] / np.maximum(scores[:, 1], 1)).round(4).tolist()
    return Policy(recipe.architecture, arrays, {"recipe": asdict(recipe), "seed": seed, "curve": curve})
