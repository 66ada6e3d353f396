"""Train agents, and record what each does on every target trial."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.special import entr

from ...agents.policy import Policy, load_policy
from ...agents.recipes import RECIPES
from ...agents.training import train
from ...data.grammar_files import read_grammar
from ...inference.jobs import Plan, saved_jobs
from ...models import task
from ...models.observer import Observer
from ...models.scripts import script_of
from .stages import Scale

SEEDS = (0, 1, 2)
# The paper does not say whether its 1,200,000 timesteps are in all, or in each of its environments.
READINGS = {"in each environment": RECIPES["paper"].environments, "in all": 1}
_RUN = 20  # target trials


class Agent(NamedTuple):
    reading: str
    seed: int
    steps: int
    curve: np.ndarray
    trials: pd.DataFrame

    @property
    def reward(self) -> float:
        return float(self.trials["reward"].mean())


@jax.jit
def _steps(
    screen: task.Screen, script: task.Script, policy: task.Policy, lanes: task.Lanes, key: jax.Array
) -> tuple[task.Lanes, dict[str, jax.Array]]:
    def one_step(lanes: task.Lanes, keys: jax.Array) -> tuple[task.Lanes, dict[str, jax.Array]]:
        view = task.view_of(screen, script, lanes)
        action = task.choose(policy(view), keys[0])
        following, feedback = task.step(screen, script, lanes, action, keys[1])
        seen = {"run": lanes.run, "trial": lanes.trial, "clock": lanes.clock, "action": action}
        return following, seen | {"entropy": entr(view.symbols).sum(axis=-1), **feedback._asdict()}

    return jax.lax.scan(one_step, lanes, jax.random.split(key, (task.DEADLINE, 2)))


def watch(policy: Policy, grammar_name: str, targets: int, seed: int = 0) -> pd.DataFrame:
    """A row a target trial at the paper's values: reward, and the step and entropy (nats) of looks."""
    grammar, runs = read_grammar(grammar_name), targets // _RUN
    states = grammar.sample(runs, _RUN, np.random.default_rng(seed))
    screen, script, key = (
        task.screen_of(grammar),
        script_of(grammar, states, Observer()),
        jax.random.key(seed),
    )
    lanes, played = task.begin(screen, script, runs, key), len(script.starts) - 1
    parts: list[pd.DataFrame] = []
    while jnp.min(lanes.run) < played:
        lanes, seen = _steps(screen, script, policy.logits, lanes, jax.random.fold_in(key, len(parts)))
        part = pd.DataFrame({name: np.ravel(values) for name, values in seen.items()})
        parts.append(part[(part["run"] < played) & (script.target[part["trial"]] < len(grammar.symbols))])
    steps = pd.concat(parts)
    table = steps.groupby("trial")[["reward"]].sum()
    for name, looks in (("onset", steps["action"] < len(grammar.symbols)), ("arrival", steps["hit"])):
        table[[name, f"{name}_entropy"]] = (
            steps[looks].groupby("trial")[["clock", "entropy"]].first().astype(float)
        )
    symbols = np.array(grammar.symbols)[grammar.emits[states]]
    context = np.where(np.arange(_RUN) > 0, np.array(grammar.states)[np.roll(states, 1, axis=1)], "")
    return table.reset_index(drop=True).assign(context=context.ravel(), target=symbols.ravel())


def _trained(steps: int, seed: int, sentences: int, _: np.random.Generator) -> dict[str, Any]:
    policy = train(recipe=replace(RECIPES["paper"], steps=steps), seed=seed)
    trials = watch(policy, "cho-lewis", 2 * sentences)
    return {"curve": policy.training["curve"], "trials": np.frombuffer(trials.to_parquet(), np.uint8)}


def papers_agents(folder: Path, scale: Scale) -> list[Agent]:
    """Three seeds of the paper's recipe, under both readings of its length."""
    total = RECIPES["paper"].steps * scale.training_share
    runs = [(reading, seed, int(total * times)) for reading, times in READINGS.items() for seed in SEEDS]
    with saved_jobs(Plan(1, out=folder), runs, ()) as run:
        results = run([partial(_trained, steps, seed, scale.sentences) for _, seed, steps in runs])
    for (result,) in results:
        if "failure" in result:
            raise RuntimeError(f"Training failed, and {folder} records that: {result['failure']}")
    return [
        Agent(*each, result["curve"], pd.read_parquet(io.BytesIO(result["trials"].tobytes())))
        for each, (result,) in zip(runs, results, strict=True)
    ]


def default_agent(grammar: str, scale: Scale) -> pd.DataFrame:
    return watch(load_policy(), grammar, 2 * scale.sentences)
