"""From a fitted response model: densities, replicated data, regressors and a check of the fast form."""

import jax
import numpy as np
import pandas as pd
import xarray as xr

from ..data.study import NO_CONTEXT
from ..models import fast_form
from ..models.covariates import grammar_predictions, information
from ..models.layout import cells_of
from ..models.reference import first_choices
from ..models.response_likelihood import Cells, cell_inputs
from ..models.task import screen_of
from .fit import arrays_of
from .laplace import pointwise
from .pooled import dataset
from .response_draws import Values, draw_decisions, measure, script_for, trial_priors, values_at
from .response_model import ResponseModel, model_of
from .store import FitOrFolder, as_fit

BATCH = 250_000  # trials simulated at once
PATHS, PROBES = 2048, 8
_COARSE = np.array([1, 2, 3, 5, 8, 12, 18, 27, 40, 60]) - 1  # where bins of steps start


def log_densities(model: ResponseModel, chosen: np.ndarray, personal: np.ndarray) -> np.ndarray:
    """[chain, draw, chosen trial]"""
    likelihood, places = model.likelihood(chosen)
    arguments, where = (
        jax.device_put((model.units, likelihood)),
        (model.design.unit[chosen], places.slot[chosen]),
    )
    result = np.empty((*personal.shape[:2], chosen.sum()), "f4")
    for index in np.ndindex(personal.shape[:2]):
        result[index] = np.asarray(pointwise(model.hierarchy, *arguments, personal[index]))[where]
    return result


def time_name(model: ResponseModel) -> str:
    return "rt_ms" if "rt_ms" in model.trials else "onset_steps"


def observed(model: ResponseModel, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """A time-out has no time, and `correct` is NaN where it is not known."""
    names = [time_name(model), "correct", *(["arrival_steps"] * ("arrival_steps" in model.trials))]
    return {name: model.trials[name][chosen].astype("float32").to_numpy() for name in names}


def replicate(model: ResponseModel, chosen: np.ndarray, personal: np.ndarray, seed: int) -> xr.Dataset:
    """New responses to the same targets, as `observed` has them, with `timed_out`.

    A time outside the kept window is NaN, as is all else of that trial. Covariates, such as a preceding
    error, are the observed ones.
    """
    design, rng, values = (
        model.design,
        np.random.default_rng(seed),
        values_at(model.hierarchy, model.units, personal),
    )
    (low, high), policy = model.trials.attrs["window_ms"], model.policy.logits if model.policy else None
    draws, parts = personal.shape[0] * personal.shape[1], []
    for batch in np.array_split(np.arange(draws), min(draws, -(-draws * len(design.unit) // BATCH))):
        some = {name: value[batch] for name, value in values.items()}
        drawn = measure(design, some, draw_decisions(design, policy, some, rng), rng)
        late = np.isnan(drawn.time) | (drawn.time > design.deadline)
        gone = late | (drawn.time < low) | (drawn.time > high)
        part = {time_name(model): drawn.time, "correct": drawn.response == design.column("target_index")}
        if drawn.steps and "arrival_steps" in model.trials:
            part["arrival_steps"] = np.where(
                drawn.steps.arrival > fast_form.DEADLINE, np.nan, drawn.steps.arrival
            )
        part = {name: np.where(gone, np.nan, column).astype("f4") for name, column in part.items()}
        parts.append({name: column[:, chosen] for name, column in (part | {"timed_out": late}).items()})
    joined = {
        name: np.concatenate([part[name] for part in parts]).reshape(*personal.shape[:2], -1)
        for name in parts[0]
    }
    return dataset(joined, "obs", obs=np.flatnonzero(chosen))


def predict_responses(fit: FitOrFolder, *, draws: int = 100, seed: int = 0) -> xr.Dataset:
    """New responses from a saved fit, for every trial that has a density, held-out ones too.

    `obs` is the row of the fit's table of trials.
    """
    fit = as_fit(fit)
    model, personal = model_of(fit), arrays_of(fit, "draws")["personal"]
    picked = np.resize(np.random.default_rng(seed).permutation(len(personal)), draws)
    return replicate(model, model.scored, personal[None, picked], seed)


def regressors(model: ResponseModel, personal: np.ndarray) -> pd.DataFrame:
    """Each trial's prior, surprisal and entropy (bits): posterior means, or the regression's grammar's."""
    study, target = model.design.study, model.design.column("target_index")
    priors = (
        trial_priors(model.design, values_at(model.hierarchy, model.units, personal))
        if model.policy
        else grammar_predictions(study)[None]
    )
    surprisal, entropy = (part.mean(axis=0) for part in information(priors, target))
    table = model.trials[["participant", "block", "trial", "target", "left_out"]].assign(
        prior=priors[:, np.arange(len(target)), target].mean(axis=0), surprisal=surprisal, entropy=entropy
    )
    if study.kind != "p_target":
        table[[f"prior_{symbol}" for symbol in study.grammars[0].symbols]] = priors.mean(axis=0)
    table.loc[table["left_out"] == NO_CONTEXT, table.columns[5:]] = np.nan
    return table


@jax.jit
def _fast_table(networks: fast_form.Networks, values: Values, cells: Cells, slot: int) -> jax.Array:
    inputs = cell_inputs(networks, values, cells)[slot]
    return fast_form.choice_table(fast_form.choice_weights(networks, inputs))


def fast_form_error(model: ResponseModel, personal: np.ndarray, seed: int) -> float:
    """Total variation between the fast form and the reference, over a few random trials and draws.

    One half of the paths says where the fast form is too high, and the other by how much, so that
    the reference's own noise does not count as error.
    """
    assert model.policy is not None
    design, rng, grammar = model.design, np.random.default_rng(seed), model.design.study.grammars[0]
    before = model.trials.groupby("run").cumcount().to_numpy() * model.fitted
    depth = min(2, before.max()) * grammar.centre  # earlier targets from which belief is carried in
    rows = rng.choice(np.flatnonzero(model.fitted & (before >= depth)), PROBES)
    values = values_at(
        model.hierarchy,
        model.units,
        personal.reshape(-1, *personal.shape[-2:])[rng.integers(personal[..., 0, 0].size, size=PROBES)],
    )
    own = {name: value[np.arange(PROBES), design.unit[rows]] for name, value in values.items()}
    (cells, places), networks = cells_of(design, model.fitted), dict(model.networks)

    priors = None if grammar.centre else trial_priors(design, values)[np.arange(PROBES), rows]
    errors = []
    for probe, row in enumerate(rows):
        value, unit = {name: column[probe] for name, column in own.items()}, design.unit[row]
        table = np.asarray(
            _fast_table(
                networks, value, jax.tree.map(lambda part, unit=unit: part[unit], cells), places.slot[row]
            )
        )
        history = np.arange(row - depth, row + 1)
        first = np.tile(history == history[0], PATHS)
        prior = None if priors is None else np.tile(priors[probe], (PATHS, 1))
        script = script_for(design.study, np.tile(history, PATHS), first, value, prior)
        paths = np.asarray(
            first_choices(screen_of(grammar), script, model.policy.logits, jax.random.key(seed + probe))
        )
        table = np.roll(table, design.column("target_index")[row], axis=0)
        gaps = np.add.reduceat(paths.reshape(2, -1, *table.shape).mean(axis=1) - table, _COARSE, axis=-1)
        gaps = np.column_stack([gaps.reshape(2, -1), -gaps.sum(axis=(1, 2))])
        errors.append((np.sign(gaps[::-1]) * gaps).sum() / 4)
    return max(0.0, float(np.mean(errors)))
