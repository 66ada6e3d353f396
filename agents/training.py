"""Train a policy on one grammar, or on tasks of every size."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.chains import equal_angles
from ..data.errors import InputError
from ..data.export import write_bytes
from ..data.grammar import Grammar
from ..data.grammar_files import read_grammar
from ..data.outputs import check_writable
from ..data.progress import progress_bar
from ..models.observer import Observer
from ..models.ranges import random_observers
from ..models.scripts import draw_from, random_priors, script_of, separate_trials
from ..models.task import Screen, Script, screen_of
from .policy import Policy
from .recipes import RECIPES, Recipe

MIXED_SIZES = (2, 3, 5, 8, 12, 16)


def _grammar_task(grammar: Grammar, recipe: Recipe, rng: np.random.Generator) -> tuple[Screen, Script]:
    runs, length = (8192, 20) if recipe.conditioned else (64, 2000)
    observer = _learners((runs, 1), rng) if recipe.conditioned else Observer()
    return screen_of(grammar), script_of(grammar, grammar.sample(runs, length, rng), observer)


def _random_task(locations: int, rng: np.random.Generator, trials: int = 200_000) -> tuple[Screen, Script]:
    priors = random_priors(trials, locations, rng)
    return Screen(equal_angles(locations)), separate_trials(
        draw_from(priors, rng), priors, _learners((trials,), rng)
    )


def _learners(shape: tuple[int, ...], rng: np.random.Generator) -> Observer:
    """The paper's observer, with any kappa and error cost."""
    anyone = random_observers(shape, rng)
    return Observer(kappa=anyone.kappa, error_cost=anyone.error_cost)


def train(
    grammar: Grammar | str | Path = "cho-lewis",
    *,
    recipe: str | Recipe = "default",
    steps: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Policy:
    """Train a policy by A2C. The grammar "mixed" takes turns on the paper's task and on 2 to 16 locations."""

    from .a2c import a2c  # only training loads PyTorch

    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"Unknown recipe {recipe!r}; choose {' or '.join(RECIPES)}.")
        recipe = RECIPES[recipe]
    if steps is not None:
        if steps < 1:
            raise InputError(f"--steps must be positive, not {steps}.")
        recipe = replace(recipe, steps=steps)
    mixed = isinstance(grammar, str) and grammar == "mixed"
    if mixed and recipe.architecture == "paper":
        raise InputError("The paper's network serves one grammar; train it on that grammar, not on 'mixed'.")
    rng = np.random.default_rng(seed)
    tasks = [_grammar_task(read_grammar("cho-lewis" if mixed else grammar), recipe, rng)]
    if mixed:
        tasks += [_random_task(size, rng) for size in MIXED_SIZES]
    if out is not None:
        check_writable(out, overwrite)
    with progress_bar("Training") as progress:
        policy = a2c(tasks, recipe, seed, progress)
    if out is not None:
        write_bytes(policy.to_bytes(), out)
    return policy
