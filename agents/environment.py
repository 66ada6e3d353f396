"""The task and its observer as a Gymnasium environment."""

from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..data.grammar_files import GrammarSource, read_grammar
from ..models.observer import Observer
from ..models.scripts import script_of
from ..models.task import Lanes, begin, screen_of, step, view_of
from .networks import paper_inputs


class TaskEnvironment(gymnasium.Env):
    """One episode is a run of `trials` targets, with their centre trials.

    An observation is the paper's, P(S) and then P(X). Action K is the centre. `info` says whether a
    trial ended with the step, and whether it was a target trial. `parameters` are the observer's.
    """

    def __init__(self, grammar: GrammarSource = "cho-lewis", trials: int = 100, **parameters: float) -> None:
        self.grammar, self.trials, self.observer = read_grammar(grammar), trials, Observer(**parameters)
        self.screen = screen = screen_of(self.grammar)
        actions = len(screen.angles) + 1
        self.action_space = gymnasium.spaces.Discrete(actions)
        self.observation_space = gymnasium.spaces.Box(0, 1, (len(screen.emits) + actions,), np.float32)

        def observe(script: Any, lanes: Lanes) -> Array:
            return paper_inputs(view_of(screen, script, lanes))[0][0].clip(0, 1)

        def start(script: Any, seed: Array) -> tuple[tuple[Lanes, Array], Array]:
            key, sensing = jax.random.split(jax.random.key(seed))
            lanes = begin(screen, script, 1, sensing)
            return (lanes, jax.random.key_data(key)), observe(script, lanes)

        def act(script: Any, state: tuple[Lanes, Array], action: Array) -> tuple[tuple[Lanes, Array], Array]:
            key, sensing = jax.random.split(jax.random.wrap_key_data(state[1]))
            on_target = script.target[state[0].trial] < actions - 1
            lanes, feedback = step(screen, script, state[0], action[None], sensing)
            over = lanes.run >= len(script.starts) - 1
            packed = jnp.concatenate(
                [observe(script, lanes), feedback.reward, feedback.done, on_target, over]
            )
            return (lanes, jax.random.key_data(key)), packed

        self._start, self._act = jax.jit(start), jax.jit(act)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        states = self.grammar.sample(1, self.trials, self.np_random)
        self._script = jax.device_put(script_of(self.grammar, states, self.observer))
        self._state, observation = self._start(self._script, self.np_random.integers(2**31))
        return np.array(observation, np.float32), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, bool]]:
        self._state, packed = self._act(self._script, self._state, np.int32(action))
        observation, (reward, ended, on_target, over) = np.split(np.array(packed, np.float32), [-4])
        return (
            observation,
            float(reward),
            bool(over),
            False,
            {"trial_ended": bool(ended), "target_trial": bool(on_target)},
        )
