"""Simulated participants in the paper's task, or in a key-press task with any grammar."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..agents.policy import Policy, load_policy
from ..data.chains import uniform_grammar
from ..data.context import filter_contexts
from ..data.errors import InputError
from ..data.export import write_csv
from ..data.grammar_files import GrammarSource, read_grammars
from ..data.outputs import check_writable
from ..data.study import Study
from ..models.covariates import habits
from ..models.hierarchy import check_values
from ..models.layout import Design
from ..models.parameters import Link, Parameter, positive
from ..models.response_parameters import PARAMETERS, parameters_for, typical_spread
from ..models.simulator import NEVER
from ..models.task import screen_of
from .response_draws import Responses, draw_trials
from .response_model import MAX_PARTICIPANTS, MAX_TRIALS


def _planned_study(
    source: GrammarSource, people: int, length: int, learns: bool, rng: np.random.Generator
) -> Study:
    """Targets for everyone. Participants take a file's grammars in turn, along with their keys."""
    keyed = read_grammars(source)
    keys, grammars = list(keyed.grammars), tuple(keyed.grammars.values())
    whose = np.arange(people) % len(grammars)
    named = pd.DataFrame([keys[index] for index in whose], columns=list(keyed.keys))
    if "participant" not in named:
        named.insert(0, "participant", [f"p{number:0{len(str(people))}}" for number in range(1, people + 1)])
    if named["participant"].duplicated().any():
        raise InputError(
            f"{source}: to simulate {people} participants, give each of them exactly one grammar."
        )
    targets = np.empty((people, length), int)
    for index in np.unique(whose):
        targets[whose == index] = grammars[index].emits[
            grammars[index].sample((whose == index).sum(), length, rng)
        ]
    run = np.repeat(np.arange(people), length)
    trials = named.iloc[run].reset_index(drop=True)
    trials = trials.assign(
        block=trials.get("block", 1),
        trial=np.tile(np.arange(1, length + 1), people),
        target=np.array(grammars[0].symbols)[targets.ravel()],
        run=run,
        target_index=targets.ravel(),
        grammar_index=0 if learns else whose[run],
        response_index=targets.ravel(),
        correct=True,
        left_out="",
    )
    if learns:
        if grammars[0].centre:
            raise InputError("A learning observer is simulated only in tasks without centre trials.")
        grammars = (uniform_grammar(grammars[0].symbols, grammars[0].order),)
    filtered = filter_contexts(trials, grammars)
    return Study(
        trials.assign(context_index=filtered.index),
        grammars,
        filtered.contexts,
        "learned" if learns else "given",
    )


def _personal_values(
    parameters: list[Parameter], given: Mapping[str, float], people: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """[1, participant] values. By default several people differ by half of each spread's prior scale."""
    known = {**PARAMETERS, **{parameter.name: parameter for parameter in parameters}}
    check_values(known | {f"{name}_sd": positive(f"{name}_sd", "HalfNormal(1)") for name in known}, given)
    centre = np.array([given.get(parameter.name, parameter.typical) for parameter in parameters], float)
    sd = np.array([given.get(f"{p.name}_sd", typical_spread(p)) for p in parameters])
    link, noise = Link.of(parameters), rng.normal(size=(people, len(parameters)))
    inside = np.isfinite(free := link.free(centre))
    varied = link.natural(np.where(inside, free, 0) + sd * noise)
    values = np.where((people > 1) & (sd > 0) & inside, varied, centre)
    return {parameter.name: values[None, :, index] for index, parameter in enumerate(parameters)}


def _columns(
    drawn: Responses, symbols: tuple[str, ...], rt_unit: str, deadline: float | None
) -> dict[str, object]:
    def steps(values: np.ndarray) -> pd.Series:
        return pd.Series(values[0], dtype="Int64").mask(values[0] == NEVER)

    late = drawn.time[0] > (deadline or np.inf)
    columns: dict[str, object] = {
        "response": pd.Series(np.array(symbols)[drawn.response[0]]).mask(late | (drawn.response[0] < 0))
    }
    if drawn.steps is None:
        columns[f"rt_{rt_unit}"] = np.where(late, np.nan, drawn.time[0].round(2)) / (
            1000 if rt_unit == "s" else 1
        )
        return columns | ({"deadline_ms": deadline} if deadline else {})
    columns |= {"onset_steps": steps(drawn.steps.onset), "arrival_steps": steps(drawn.steps.arrival)}
    columns["wrong_looks"] = drawn.steps.wrong_looks[0]
    return columns if drawn.back is None else columns | {"return_steps": steps(drawn.back)}


def simulate_responses(
    grammar: GrammarSource = "cho-lewis",
    *,
    participants: int = 1,
    trials: int = 1000,
    policy: Policy | str | Path | None = None,
    rt_unit: str = "steps",
    set: Mapping[str, float] | None = None,
    deadline: float | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """One row for each target trial, from the full simulator.

    Parameters that are not `set` take the paper's values. Several participants vary around them, by
    `NAME_sd` if that is set; `attrs["parameters"]` has everyone's values. Setting `prior_strength` or
    `forgetting` makes the observer learn the grammar. `deadline` is in milliseconds.
    """
    if not (1 <= participants <= MAX_PARTICIPANTS and trials >= 1 and participants * trials <= MAX_TRIALS):
        raise InputError(
            f"Simulate 1 to {MAX_PARTICIPANTS:,} participants, and 1 to {MAX_TRIALS:,} trials in all."
        )
    if rt_unit not in ("steps", "ms", "s"):
        raise InputError(f"--rt-unit is steps, ms or s, not {rt_unit!r}.")
    given, rng, agent = dict(set or {}), np.random.default_rng(seed), load_policy(policy)
    if deadline is not None and (rt_unit == "steps" or not deadline >= 100):
        raise InputError("--deadline is 100 or more milliseconds, and needs --rt-unit ms or s.")
    study = _planned_study(
        grammar, participants, trials, bool(given.keys() & {"prior_strength", "forgetting"}), rng
    )
    table, covariates = study.trials, study.trials[[]]
    if rt_unit != "steps":
        study = replace(study, trials=table.assign(rt_ms=np.nan, deadline_ms=deadline or np.inf))
        study.trials.attrs["window_ms"] = (0, np.inf)
        covariates = habits(study)
    agent.check_suits(screen_of(study.grammars[0]))
    parameters = parameters_for(study, covariates, regression=False, answered=True, conditioned=True)
    values = _personal_values(parameters, given, participants, rng)
    for name in given.keys() & (
        PARAMETERS.keys() - values.keys() - {"false_positive", "eta_rand", "eta_trans"}
    ):
        raise InputError(f"--set {name} has no role in this task with times in {rt_unit}.")
    if out is not None:
        check_writable(out, overwrite)

    design = Design(study, table["run"].to_numpy(), covariates, answered=True, symmetric=True)
    _, drawn = draw_trials(design, agent.logits, values, rng)
    result = table.loc[:, :"target"].assign(**_columns(drawn, study.grammars[0].symbols, rt_unit, deadline))
    result.attrs["parameters"] = {name: value[0].tolist() for name, value in values.items()}
    if out is not None:
        write_csv(result, out)
    return result
