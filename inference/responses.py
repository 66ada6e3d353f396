"""Fit the noisy-channel observer, or its rival the regression, to responses."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from ..agents.policy import Policy
from ..data.grammar_files import GrammarSource
from ..data.labels import Pairs, as_list
from ..data.table import Source
from ..models.covariates import grammar_predictions, information
from ..models.ranges import LOGARITHMIC, RANGES
from . import response_checks as checks
from .claim import claim
from .fit import make_fit
from .nuts import Schedule
from .pooled import Draws, check_method, dataset, fit_pooled, parameter_groups
from .response_model import ResponseModel, read, set_up

logger = logging.getLogger("seqbayes")

# Draws are thinned so that the arrays with a value for each trial stay about this large.
LOG_LIKELIHOODS, REPLICATES = 20_000_000, 300_000
PRIOR_REPLICATES = 20  # few, because observers from the priors can be very slow
POLICY = "policy.safetensors"


def fit_responses(
    data: Source,
    grammar: GrammarSource | None = None,
    *,
    out: str | Path | None = None,
    model: str = "observer",
    policy: Policy | str | Path | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
    formula: str | Sequence[str] | None = None,
    covariate: str | Sequence[str] | None = None,
    holdout: str | None = None,
    column: Pairs | None = None,
    where: str | Sequence[str] | None = None,
    rt_unit: str | None = None,
    keys: Pairs | None = None,
    deadline: float | str | None = None,
    min_rt: float | None = None,
    p_values: Pairs | None = None,
    order: int | None = None,
    split: str | Sequence[str] | None = None,
    force_grammar: bool | None = None,
    locations: int | str | Sequence[str] | None = None,
    method: str = "nuts",
    chains: int = Schedule.chains,
    warmup: int | None = None,
    draws: int | None = None,
    target_accept: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> xr.DataTree:
    """Fit first choices and their times, pooling over participants if there are several.

    Args:
        data: Trial logs, with the options of `read_responses` and `read_study`.
        grammar: "cho-lewis", a file, "empirical", "learned", or None for a p_target column.
        out: The folder to write.
        model: "observer", or "regression" for the shifted-lognormal rival.
        policy: A file from `train`, or "threshold" for the rival rule; the shipped A2C policy by default.
        set: Values at which to fix parameters.
        prior: Priors as text, such as {"kappa": "LogNormal(1, 0.5)"}.
        formula: Formulas on parameters, such as "kappa ~ group + (1 | participant)".
        covariate: Columns with an effect on time.
        method: "nuts", or "laplace" for a quick approximation.
        draws: For each chain. By default 500, and more if the chains need them to agree.
    """
    formula, covariate = as_list(formula), as_list(covariate)
    options = {name: value for name, value in locals().items() if name not in ("data", "out", "overwrite")}
    check_method(method)
    setup = set_up(read(data, grammar, options), **options)
    schedule = setup.schedule(chains, warmup, draws, target_accept)
    settings, files = _settings(setup, options)
    for note in setup.notes:
        logger.info("%s", note)
    writes = ["trials.csv", "regressors.csv", "heldout.csv", *files]
    with claim(out, setup.trials, settings, files, overwrite=overwrite, writes=writes) as run:
        if run.finished is not None:
            return run.finished
        likelihood, _ = setup.likelihood(setup.fitted)
        posterior = fit_pooled(
            setup.hierarchy, setup.units, likelihood, method, schedule, seed, run, setup.step_moments()
        )
        return run.save(_assemble(setup, posterior, settings, files))


def _settings(setup: ResponseModel, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The arguments that repeat the fit from inside its folder, and the files that they name."""
    study, files = setup.design.study, {}
    settings = {**options, "data": ["trials.csv"], "grammar": study.kind, "set": setup.fixed}
    if study.kind == "given":
        settings["grammar"], text = study.grammar_file()
        files[settings["grammar"]] = text.encode()
    if setup.policy:
        settings["policy"], files[POLICY] = POLICY, setup.policy.to_bytes()
    return settings, files


def _heldout(setup: ResponseModel, personal: np.ndarray) -> pd.DataFrame:
    chosen = setup.scored & ~setup.fitted
    densities = checks.log_densities(setup, chosen, personal).reshape(-1, chosen.sum())
    log_density = logsumexp(densities, axis=0, b=np.float32(1 / len(densities))).astype(float)
    return setup.trials.loc[chosen, ["participant", "block", "trial"]].assign(log_density=log_density)


def _at_limits(posterior: xr.Dataset) -> list[str]:
    """A note for each parameter that the data press against the range the policy was trained on."""
    return [
        f"{name} is at the end of its range, {RANGES[name][0]:g} to {RANGES[name][1]:g}: read it as a bound."
        for name in LOGARITHMIC
        if name in posterior
        and np.abs(np.log(float(posterior[name].median()) / np.array(RANGES[name]))).min() < 0.15
    ]


def _assemble(
    setup: ResponseModel, posterior: Draws, settings: dict[str, Any], files: dict[str, bytes]
) -> xr.DataTree:
    seed, fitted, study = settings["seed"], setup.fitted, setup.design.study
    obs = np.flatnonzero(fitted)

    def some(most: int) -> np.ndarray:
        return posterior.personal[:, posterior.thinned(most)]

    def by_trial(columns: Mapping[str, np.ndarray]) -> xr.Dataset:
        return xr.Dataset({name: ("obs", column) for name, column in columns.items()}, {"obs": obs})

    groups = parameter_groups(setup.hierarchy, setup.units, posterior, setup.participants, seed)
    if "participant" in groups["posterior"].dims:
        groups["posterior"] = groups["posterior"].sel(
            participant=setup.trials["participant"].unique().tolist()
        )
    scored = posterior.thinned(max(400, LOG_LIKELIHOODS // len(obs)))
    log_likelihood = {"response": checks.log_densities(setup, fitted, posterior.personal[:, scored])}
    groups["log_likelihood"] = dataset(log_likelihood, "obs", obs=obs, draw=scored)
    replicated = some(int(np.clip(REPLICATES // len(setup.trials), 20, 100)))
    groups["posterior_predictive"] = checks.replicate(setup, fitted, replicated, seed)
    imagined = setup.hierarchy.draw((1, PRIOR_REPLICATES), np.random.default_rng(seed))[2]
    groups["prior_predictive"] = checks.replicate(setup, fitted, imagined, seed)
    groups["observed_data"] = by_trial(checks.observed(setup, fitted))

    tables = {"trials": setup.trials, "regressors": checks.regressors(setup, replicated)}
    if (setup.scored & ~fitted).any():
        tables["heldout"] = _heldout(setup, posterior.personal[:, scored])
    surprisal, entropy = information(grammar_predictions(study), setup.design.column("target_index"))
    if study.kind == "learned":
        surprisal, entropy = tables["regressors"][["surprisal", "entropy"]].to_numpy().T
    known = {"surprisal": surprisal, "entropy": entropy, **dict(setup.design.covariates.items())}
    groups["constant_data"] = by_trial(
        {name: np.asarray(column, "f4")[fitted] for name, column in known.items()}
    )

    low, high = setup.trials.attrs["window_ms"]
    times = (
        f"times from {low:g} to {high:g} ms"
        if "rt_ms" in setup.trials
        else " and ".join(setup.trials.filter(like="_steps"))
    )
    attrs: dict[str, Any] = {"outcome": f"{'choices and ' * setup.design.answered}{times}"}
    if setup.policy:
        attrs["fast_form_error"] = checks.fast_form_error(setup, replicated, seed)
    if posterior.pareto_k is not None:
        attrs["pareto_k"] = posterior.pareto_k
    return make_fit(
        groups,
        kind="responses",
        method=settings["method"],
        settings=settings,
        notes=[
            *setup.trials.attrs["notes"],
            *setup.notes,
            *posterior.notes,
            *_at_limits(groups["posterior"]),
        ],
        tables=tables,
        arrays={"networks": setup.networks, "draws": {"personal": np.concatenate(some(400))}},
        files=files,
        **attrs,
    )
