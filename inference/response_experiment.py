"""A planned experiment on responses. Its targets stay fixed, and each replicate draws new responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..agents.policy import Policy
from ..data.errors import InputError
from ..data.grammar_files import GrammarSource, read_grammars
from ..data.labels import as_list, counted
from ..models.hierarchy import Units, split_formulas
from ..models.layout import Design
from ..models.parameters import Link
from ..models.response_parameters import typical_spread
from . import response_checks as checks
from .claim import Run
from .experiment import chosen_theories, overridden, quietly, refuse_beside_fit, with_groups
from .fit import make_fit, settings_of, table_of
from .pooled import Draws, check_method, dataset, fit_pooled, personal_values, population_values, posterior_of
from .response_draws import draw_trials, values_at
from .response_model import ResponseModel, read, set_up, stored_inputs
from .response_simulation import simulate_responses
from .store import FitOrFolder, as_fit

# What is recorded in steps, by the last thing that is.
RECORDS = {"onset": ["arrival_steps", "return_steps"], "arrival": ["return_steps"], "return": []}
BRIEF: dict[str, Any] = {"chains": 2, "warmup": 150, "draws": 200, "ess": 130, "r_hat": 1.04, "threads": 1}
_END = 30  # on the unbounded scale, where a value at the end of its range is put


@dataclass(frozen=True, eq=False)
class ResponseExperiment:
    """`Experiment` for the observer or the regression."""

    model: ResponseModel
    method: str = "nuts"

    @classmethod
    def of(cls, model: ResponseModel, method: str = "nuts") -> "ResponseExperiment":
        """It carries its networks, and lays every replicate out at one size, so that it compiles once."""
        check_method(method)
        design = replace(model.design, roomy=True)
        return cls(replace(model, design=design, stored_networks=model.networks), method)

    @property
    def description(self) -> str:
        model, trials = self.model, self.model.trials
        recorded = [name.removesuffix("_steps") for name in trials.filter(like="_steps")]
        return (
            f"{counted(model.hierarchy.participants, 'participant')} and "
            f"{counted(len(trials), 'trial')} in all, on {model.design.locations} locations, with "
            f"{', '.join(recorded) + ' in steps' if recorded else 'times in milliseconds'}. The model is the "
            f"{'observer, simulated sample by sample' if model.policy else 'regression'}."
            + "".join(f" {name} is fixed at {value:g}." for name, value in model.fixed.items())
        )

    @property
    def identity(self) -> Any:
        model = self.model
        policy = model.policy and model.policy.weights
        return model.design, model.hierarchy, model.units, policy, model.networks, self.method, BRIEF

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        hierarchy = self.model.hierarchy
        return {each.name: (each.low, each.high) for each in (*hierarchy.coefficients, *hierarchy.spreads)}

    def draw(
        self, count: int, rng: np.random.Generator, stated: Mapping[str, float] | None = None
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        hierarchy, units, at = self.model.hierarchy, self.model.units, None
        if stated is not None:
            parameters = (*hierarchy.coefficients, *hierarchy.spreads)
            usual = {each.name: each.typical for each in hierarchy.coefficients}
            usual |= {f"{each.name}_sd": typical_spread(each) for each in hierarchy.coefficients}
            natural = np.array([stated.get(each.name, usual[each.name]) for each in parameters], float)
            at = np.nan_to_num(Link.of(parameters).free(natural), neginf=-_END, posinf=_END)
        # Only the first participant is named, so many draws need no others.
        population, spreads, personal = hierarchy.draw((count,), rng, None if count == 1 else 1, at)
        first = Units(*(np.asarray(part)[units.participant == 0] for part in units))
        own = personal_values(replace(hierarchy, participants=1), first, personal[:, :1])
        named = population_values(hierarchy, population, spreads)
        return named | {name: values[:, 0] for name, values in own.items()}, personal[0]

    def simulate(self, study: np.ndarray, rng: np.random.Generator) -> Design:
        model = self.model
        policy = model.policy.logits if model.policy else None
        return draw_trials(model.design, policy, values_at(model.hierarchy, model.units, study), rng)[0]

    def fit(self, data: Design, seed: int, comparable: bool = False) -> xr.DataTree:
        model = replace(self.model, design=self.model.design.with_outcomes(data.study.trials))
        likelihood, _ = model.likelihood(model.fitted)
        schedule = replace(model.schedule(), **BRIEF)
        draws = fit_pooled(
            model.hierarchy,
            model.units,
            likelihood,
            self.method,
            schedule,
            seed,
            Run(None, ""),
            model.step_moments(),
        )
        groups = {
            "posterior": posterior_of(model.hierarchy, model.units, draws, model.participants),
            "sample_stats": dataset(draws.statistics),
        }
        groups |= _pointwise(model, draws) if comparable else {}
        return make_fit(
            groups, kind="responses", method="nuts" if self.method == "nuts" else "laplace", settings={}
        )


def _pointwise(model: ResponseModel, draws: Draws) -> dict[str, xr.Dataset]:
    densities = checks.log_densities(model, model.fitted, draws.personal[:, draws.thinned(400)])
    observed = {name: ("obs", column) for name, column in checks.observed(model, model.fitted).items()}
    return {"log_likelihood": dataset({"response": densities}, "obs"), "observed_data": xr.Dataset(observed)}


@dataclass(frozen=True, eq=False)
class ResponsePlan:
    """Trials whose responses do not matter, their grammar, and the options of `fit_responses`."""

    trials: pd.DataFrame
    grammar: Any
    options: Mapping[str, Any]

    @quietly()
    def model(self, **changes: Any) -> ResponseModel:
        options = {**self.options, **changes}
        return set_up(read(self.trials, options.pop("grammar", self.grammar), options), **options)


def response_plan(
    grammar: GrammarSource | None = None,
    *,
    fit: FitOrFolder | None = None,
    participants: int | None = None,
    trials: int | None = None,
    rt_unit: str | None = None,
    record: str | None = None,
    deadline: float | None = None,
    policy: Policy | str | Path | None = None,
    model: str | None = None,
    formula: str | Sequence[str] | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
) -> ResponsePlan:
    """A described design, or that of a fit. The model's options go over the fit's own."""
    chosen = {"policy": policy, "model": model, "formula": as_list(formula) or None}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if fit is not None:
        sizes = {"participants": participants, "trials": trials}
        refuse_beside_fit(grammar=grammar, rt_unit=rt_unit, record=record, deadline=deadline, **sizes)
        stored = as_fit(fit)
        settings = settings_of(stored) | stored_inputs(stored)
        if model == "regression":
            settings.pop("policy", None)
        options = settings | chosen | overridden(settings, set, prior)
        return ResponsePlan(table_of(stored, "trials"), options.pop("grammar"), options)
    if record is not None and (record not in RECORDS or rt_unit not in (None, "steps")):
        raise InputError(f"--record is one of {', '.join(RECORDS)}, and applies to times in steps.")
    grammars = read_grammars("cho-lewis" if grammar is None else grammar)
    table = simulate_responses(
        grammars,
        participants=1 if participants is None else participants,
        trials=1000 if trials is None else trials,
        rt_unit=rt_unit or "steps",
        deadline=deadline,
        set={"error_cost": 0.3},  # careless, so that even a short design has errors to model
    ).drop(columns=RECORDS[record or "return"], errors="ignore")
    table = with_groups(table, split_formulas(as_list(formula)).values())
    return ResponsePlan(table, grammars, chosen | {"set": set, "prior": prior, "force_grammar": True})


def response_theories(
    plan: ResponsePlan, names: Sequence[str] | str | None, method: str
) -> dict[str, ResponseExperiment]:
    """The observer, its rival rule, the learning observer and the regression, where the design allows."""
    study = plan.model().design.study
    given, grammar = study.kind in ("given", "empirical"), study.grammars[0]
    changes: dict[str, dict[str, Any]] = {
        "observer": {"model": "observer"},
        "threshold": {"model": "observer", "policy": "threshold"},
    }
    if given and not grammar.centre:
        learning = {"grammar": "learned", "locations": grammar.symbols, "order": grammar.order, "split": ()}
        changes["learned"] = {"model": "observer", **learning}
    if "rt_ms" in study.trials and study.kind != "learned":
        changes["regression"] = {"model": "regression", "policy": None, "formula": None, "prior": None}
    usual = [name for name in changes if name != "threshold"]  # whose likelihood takes minutes to build
    return {
        name: ResponseExperiment.of(plan.model(**changes[name]), method)
        for name in chosen_theories(names or (usual if len(usual) > 1 else None), changes)
    }
