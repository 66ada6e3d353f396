"""A planned experiment on judgements. Who sees which strings stays fixed, and the answers are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..data.errors import InputError
from ..data.judgements import read_strings
from ..data.labels import counted
from ..data.priors import Prior, draw_priors
from ..data.stimuli import REBER_ALLEN, Strings, as_source
from ..models.endorsement import DEFAULT_FORMULA, Floats
from ..models.judgement_simulation import plan_trials, scale_points, true_values
from ..models.scoring import Scoring
from .claim import Run
from .endorsement_fit import Problem, draw_study, pose, posterior_group, predictive_group
from .endorsement_sampler import Sampling
from .experiment import (
    chosen_theories,
    first_participant,
    overridden,
    quietly,
    refuse_beside_fit,
    with_groups,
)
from .fit import settings_of, table_of
from .judgement_prediction import fitted_rows
from .judgement_table import answer_counts, answer_values, read_study
from .rival_fits import side_fit, theory_formulas
from .store import FitOrFolder, as_fit

BRIEF = Sampling(chains=2, draws=400, warmup=200, target_accept=0.9, seed=0)


@dataclass(frozen=True, eq=False)
class JudgementExperiment:
    """`Experiment` for the endorsement model."""

    problem: Problem
    formula: str

    @property
    def description(self) -> str:
        table, points = self.problem.table, len(self.problem.values)
        people, items = (counted(table[noun].nunique(), noun) for noun in ("participant", "item"))
        return (
            f"{people}, {items} and {counted(int(self.problem.counts.sum()), 'answer')} in all, "
            f"{f'on a scale of {points}' if 'rating' in table else 'yes or no'}. The model is {self.formula}."
            + "".join(f" {name} is fixed at {value:g}." for name, value in self.problem.fixed.items())
        )

    @property
    def identity(self) -> Any:
        return self.problem, BRIEF

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: prior.support for name, prior in self.problem.priors.items()}

    def draw(
        self, count: int, rng: np.random.Generator, stated: Mapping[str, float] | None = None
    ) -> tuple[dict[str, np.ndarray], tuple[Floats, Floats]]:
        problem, model = self.problem, self.problem.model
        values: Mapping[str, Any] = draw_priors(problem.priors, count, rng)
        if stated is not None:
            values = dict(zip(model.parameters, true_values(model, {**problem.fixed, **stated}), strict=True))
        population, effects = draw_study(problem, values, count, rng)
        named = dict(zip(model.parameters, np.moveaxis(population, -1, 0), strict=True))
        group = posterior_group(problem, named, effects)
        scalars = {str(name): each.values for name, each in group.data_vars.items() if each.ndim == 2}
        truth = {name: each[0] for name, each in (scalars | first_participant(group)).items()}
        return truth, (population[:, :1], effects[:, :1])

    def simulate(self, study: tuple[Floats, Floats], rng: np.random.Generator) -> NDArray[np.int64]:
        (answers,) = predictive_group(self.problem, *study, rng).data_vars.values()
        return answers.values[0, 0].astype(np.int64)

    def fit(self, data: NDArray[np.int64], seed: int, comparable: bool = False) -> xr.DataTree:
        table = self.problem.table
        table = table.assign(**{next(name for name in ("yes", "rating", "response") if name in table): data})
        problem = replace(self.problem, table=table, counts=answer_counts(table, self.problem.values))
        return side_fit(problem, replace(BRIEF, seed=seed), Run(None, ""), "", by_item=comparable, threads=1)


@quietly()
def judgement_experiment(
    test: Strings | None = None,
    training: Strings | None = None,
    *,
    fit: FitOrFolder | None = None,
    participants: int | None = None,
    trials: int | None = None,
    ratings: int | None = None,
    between: str | None = None,
    separator: str | None = None,
    formula: str | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str | Prior] | None = None,
) -> JudgementExperiment:
    """A described design, or that of a fit. The model's options go over the fit's own."""
    formula = formula and formula.split("~", 1)[-1].strip()
    if fit is not None:
        sizes = {"participants": participants, "trials": trials, "ratings": ratings}
        refuse_beside_fit(test=test, training=training, between=between, separator=separator, **sizes)
        stored = as_fit(fit, "judgements")
        settings = {} if formula else settings_of(stored)  # another formula has other parameters
        formula, chosen = formula or settings["formula"], overridden(settings, set, prior)
        values = answer_values(table_of(stored, "scores"))
        return JudgementExperiment(
            pose(formula, fitted_rows(stored), values, chosen["prior"], chosen["set"]), formula
        )
    if (test is None) != (training is None):
        raise InputError("Give both the test strings and --training, or neither for Reber & Allen's.")
    test, training = (REBER_ALLEN if strings is None else strings for strings in (test, training))
    formula, strings, points = (
        formula or DEFAULT_FORMULA,
        read_strings(as_source(test, "test")),
        scale_points(ratings),
    )
    if trials is not None:
        if "participant" in strings or between is not None or not 1 <= trials <= 10_000:
            raise InputError("--trials is 1 to 10,000, and needs one test list for everyone.")
        strings = strings.iloc[np.arange(trials) * len(strings) // trials]  # evenly spaced, or repeated
    table, lists = plan_trials(strings, training, participants, between, np.random.default_rng(0), default=30)
    values = np.arange(points) + (ratings is not None)
    table = with_groups(table, [formula]).assign(
        **{"rating" if ratings else "response": np.resize(values, len(table))}
    )
    scores = read_study(table, lists, formula, Scoring(separator)).scores
    return JudgementExperiment(pose(formula, scores, values, prior or {}, set or {}), formula)


def judgement_theories(
    experiment: JudgementExperiment, names: Sequence[str] | str | None
) -> dict[str, JudgementExperiment]:
    """The standard theories that this design can test."""
    table, values = experiment.problem.table, experiment.problem.values
    formulas, _ = theory_formulas(table)
    return {
        name: JudgementExperiment(pose(formulas[name], table, values, {}, {}), formulas[name])
        for name in chosen_theories(names, formulas)
    }
