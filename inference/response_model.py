"""A response model set up for one study: its design, parameters, policy and likelihood."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from jax.tree_util import Partial

from ..agents.policy import Policy, load_policy
from ..data.errors import InputError
from ..data.grammar_files import read_grammars
from ..data.study import Study, read_study
from ..data.trial_rows import FILTERED
from ..models import regression, response_likelihood
from ..models.covariates import time_covariates
from ..models.fast_form import Networks, labels
from ..models.formula import formula_columns
from ..models.hierarchy import Hierarchy, Units, build_hierarchy, split_formulas
from ..models.layout import Design, Grid, observer_trials, regression_trials
from ..models.response_parameters import PARAMETERS, parameters_for
from ..models.task import screen_of
from ..models.units import Likelihood
from .claim import fingerprint
from .fast_likelihood import is_symmetric, networks_for
from .fit import arrays_of, attached, file_of, settings_of, table_of
from .nuts import Schedule
from .store import as_fit

logger = logging.getLogger("seqbayes")

MODELS = ("observer", "regression")
MAX_PARTICIPANTS, MAX_TRIALS = 1000, 2_000_000
STARTS = 16
_HELD = "kappa_fluctuation"  # fixed unless it is given a prior
READING = (
    *("column", "where", "rt_unit", "keys", "deadline", "min_rt", "holdout", "p_values"),
    *("order", "split", "force_grammar", "locations"),
)


@dataclass(frozen=True, eq=False)
class ResponseModel:
    design: Design
    hierarchy: Hierarchy
    units: Units
    participants: tuple[str, ...]  # in the hierarchy's order
    policy: Policy | None  # None for the regression
    fixed: Mapping[str, float]  # the values held fixed that have a role
    notes: tuple[str, ...]
    stored_networks: Networks | None = None

    @property
    def trials(self) -> pd.DataFrame:
        return self.design.study.trials

    @property
    def scored(self) -> np.ndarray:
        """The trials that have a density, held-out ones included."""
        return self.design.column("left_out") == ""

    @property
    def fitted(self) -> np.ndarray:
        return self.scored & ~self.design.column("heldout")

    @cached_property
    def networks(self) -> Networks:
        if self.policy is None:
            return {}
        return self.stored_networks or networks_for(self.design.study.grammars[0], self.policy)

    def likelihood(self, chosen: np.ndarray) -> tuple[Likelihood, Grid]:
        """The log density of the chosen trials, and where each stands in it."""
        if self.policy is None:
            rows, places = regression_trials(self.design, chosen)
            return Likelihood(Partial(regression.log_density), rows), places
        trials, places = observer_trials(self.design, chosen)
        return Likelihood(Partial(response_likelihood.log_density, dict(self.networks)), trials), places

    def schedule(self, *settings: Any) -> Schedule:
        """`Schedule.of`. Times in whole steps part the likelihood into modes, so the search is wider."""
        return replace(Schedule.of(self.hierarchy, *settings), starts=1 if "rt_ms" in self.trials else STARTS)

    def step_moments(self) -> Partial | None:
        """For `ridge`: of a trial with a flat prior."""
        if self.policy is None:
            return None
        study, flat = self.design.study, np.full(self.design.locations, 1 / self.design.locations)
        row = self.fitted.argmax()
        context, target = (
            study.contexts[self.design.column("context_index")[[row]]],
            self.design.column("target_index")[[row]],
        )
        label = labels(study.grammars[0], self.design.symmetric, context, target)[0]
        return Partial(response_likelihood.step_moments, dict(self.networks), flat, label)


def read(data: Any, grammar: Any, options: Mapping[str, Any]) -> Study:
    """The study, with the columns that the formulas and covariates name."""
    sides = [*split_formulas(options.get("formula") or ()).values(), *(options.get("covariate") or ())]
    keep = sorted({name for side in sides for name in formula_columns(side)} - {"participant"})
    reading = {name: options[name] for name in READING if options.get(name) is not None}
    return read_study(data, grammar, keep=keep, **reading)


def _answered(trials: pd.DataFrame, scored: np.ndarray) -> tuple[bool, list[str]]:
    """Whether answers are modelled. If errors were filtered out, their absence is not accuracy."""
    wrong = trials["correct"].eq(False).fillna(False).to_numpy(bool)
    if wrong[scored].any() or trials["correct"][scored].isna().all():
        return bool(wrong[scored].any()), []
    reasons = trials["left_out"][wrong]
    if reasons[reasons.str.startswith(FILTERED)].str.contains("correct|response|acc", case=False).any():
        return False, [
            "The errors were filtered out, so only times are modelled. Keep them to model accuracy too."
        ]
    return True, []


def set_up(
    study: Study,
    *,
    model: str = "observer",
    policy: Policy | str | Path | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
    formula: Sequence[str] | None = None,
    covariate: Sequence[str] | None = None,
    **_: Any,
) -> ResponseModel:
    if model not in MODELS:
        raise InputError(f"--model is {' or '.join(MODELS)}, not {model!r}.")
    trials, grammar, rival = study.trials, study.grammars[0], model == "regression"
    trials = trials[(trials["left_out"] == "").groupby(trials["participant"]).transform("any")]
    study, scored = (
        replace(study, trials=trials.reset_index(drop=True)),
        (trials["left_out"] == "").to_numpy(),
    )
    trials, in_ms = study.trials, "rt_ms" in trials
    if trials["participant"].nunique() > MAX_PARTICIPANTS or len(trials) > MAX_TRIALS:
        raise InputError(f"A fit takes at most {MAX_PARTICIPANTS:,} participants and {MAX_TRIALS:,} trials.")
    if trials["heldout"][scored].all():
        raise InputError("Every trial is held out, so there is nothing to fit.")
    if not in_ms and (rival or covariate):
        raise InputError("--model regression and --covariate need times in milliseconds or seconds.")
    if rival and (study.kind == "learned" or policy is not None):
        raise InputError("--model regression takes no --policy and does not learn; try --grammar empirical.")
    agent = None if rival else load_policy(policy)
    if agent:
        agent.check_suits(screen_of(grammar))

    answered, notes = _answered(trials, scored)
    if "arrival_ms" in trials or "return_ms" in trials:
        notes.append(
            "In milliseconds the first choice and its onset are modelled; arrival and return times are not."
        )
    covariates = time_covariates(study, scored, covariate or (), rival) if in_ms else trials[[]]
    conditioned = agent is not None and agent.architecture != "paper"
    parameters = parameters_for(
        study, covariates, regression=rival, answered=answered, conditioned=conditioned
    )
    idle = [name for name in set or {} if name in PARAMETERS.keys() - {p.name for p in parameters}]
    notes += [f"--set {name} has no role in this design, and changes nothing." for name in idle]
    held = {p.name: p.typical for p in parameters if p.name == _HELD and p.name not in (prior or {})}
    fixed = held | {name: value for name, value in (set or {}).items() if name not in idle}

    # Participants are numbered by their data, so that their names cannot change a draw.
    outcome = trials[["target_index", "response_index", "rt_ms" if in_ms else "onset_steps"]].to_numpy(float)
    rows = trials.groupby("participant").indices
    people = sorted(map(str, rows), key=lambda name: fingerprint(outcome[rows[name]]))
    table = trials[scored].assign(participant=pd.Categorical(trials["participant"][scored], people))
    hierarchy, units, unit = build_hierarchy(
        parameters, table, fixed, prior or {}, split_formulas(formula or ())
    )
    # A trial outside the likelihood borrows its neighbour's unit.
    borrowed = pd.Series(unit, table.index).reindex(trials.index).groupby(trials["participant"])
    unit = borrowed.ffill().fillna(borrowed.bfill()).to_numpy(int)
    design = Design(study, unit, covariates, answered, agent is not None and is_symmetric(grammar, agent))
    return ResponseModel(design, hierarchy, units, tuple(people), agent, fixed, tuple(notes))


def stored_inputs(fit: xr.DataTree) -> dict[str, Any]:
    """The grammar and the policy that a fit holds as files, and the values that it fixed."""
    settings = settings_of(as_fit(fit, "responses"))
    steady = {} if _HELD in fit["posterior"] else {_HELD: 0.0}  # a fit that names none had none
    inputs: dict[str, Any] = {"set": steady | settings.get("set", {})}
    with tempfile.TemporaryDirectory() as folder:
        for key, load in (("grammar", read_grammars), ("policy", load_policy)):
            if settings.get(key) in attached(fit, "file"):
                (path := Path(folder, Path(settings[key]).name)).write_bytes(file_of(fit, settings[key]))
                inputs[key] = load(path)
    return inputs


def model_of(fit: xr.DataTree) -> ResponseModel:
    """The model of a saved fit, from what the fit holds and nothing else."""
    settings = settings_of(fit) | stored_inputs(fit)
    model = set_up(read(table_of(fit, "trials"), settings["grammar"], settings), **settings)
    return replace(model, stored_networks=arrays_of(fit, "networks"))
