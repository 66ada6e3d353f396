"""Fit the noisy channel to recorded samples."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jax.tree_util import Partial

from ..data.errors import InputError
from ..data.grammar import Grammar
from ..data.grammar_files import GrammarSource, KeyedGrammars, read_grammar
from ..data.labels import Pairs
from ..data.samples import read_samples
from ..data.table import Source
from ..models import sample_model
from ..models.hierarchy import build_hierarchy
from ..models.observer import Evidence, Observer, chain_of, evidence
from ..models.sampling import draw_sample
from ..models.units import Likelihood
from .claim import claim
from .fit import make_fit
from .laplace import pointwise
from .nuts import Schedule
from .pooled import dataset, fit_pooled, parameter_groups


def _by_trial(seen: Evidence, trial: np.ndarray) -> Evidence:
    return jax.tree.map(lambda part: np.bincount(trial, np.asarray(part)), seen)


def _described(trials: Evidence) -> dict[str, np.ndarray]:
    """The share of each trial's samples that fell on the ring, and the length of their resultant."""
    count = np.asarray(trials.ring + trials.centre)
    return {"on_ring": trials.ring / count, "resultant": np.hypot(trials.cos, trials.sin) / count}


def _replicate(
    grammar: Grammar, trial: np.ndarray, channel: Observer, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    targets = grammar.emits[grammar.sample(1, trial[-1] + 1, rng)[0]]
    if grammar.centre:
        targets = np.column_stack([targets, np.full_like(targets, len(grammar.symbols))]).ravel()
    seen = jax.jit(draw_sample)(rng.random((2, len(trial))), targets[trial], grammar.angles, channel)
    return _described(_by_trial(seen, trial))


def fit_observations(
    samples: Source,
    grammar: GrammarSource = "cho-lewis",
    *,
    out: str | Path | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
    column: Pairs | None = None,
    where: str | Sequence[str] | None = None,
    chains: int = Schedule.chains,
    warmup: int | None = None,
    draws: int | None = None,
    target_accept: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> xr.DataTree:
    """Infer kappa, false_positive and false_negative, with the hidden targets summed out."""
    task = read_grammar(grammar)
    table = read_samples(samples, column=column, where=where)
    trial, angle = pd.factorize(table["trial"])[0], table["angle"].to_numpy()
    trials = _by_trial(evidence(angle, ~np.isnan(angle)), trial)
    observed = _described(trials)
    if task.centre and trial[-1] and observed["on_ring"][::2].mean() < observed["on_ring"][1::2].mean():
        raise InputError(
            "The samples must start with a target trial and alternate with centre trials; these do not."
        )
    parameters = [p for p in sample_model.CHANNEL if task.centre or p.name != "false_positive"]
    hierarchy, units, _ = build_hierarchy(
        parameters, pd.DataFrame({"participant": [""]}), set or {}, prior or {}, {}
    )
    schedule = Schedule.of(hierarchy, chains, warmup, draws, target_accept)
    likelihood = Likelihood(
        Partial(sample_model.log_density, chain_of(task), task.angles), jax.tree.map(np.atleast_2d, trials)
    )

    name, text = KeyedGrammars((), {(): task}).as_file()
    settings: dict[str, object] = {
        "samples": "samples.csv",
        "grammar": name,
        "set": set,
        "prior": prior,
        "seed": seed,
    }
    settings |= {"chains": chains, "warmup": warmup, "draws": draws, "target_accept": target_accept}
    with claim(out, table, text, settings, overwrite=overwrite, writes=["samples.csv", name]) as run:
        if run.finished is not None:
            return run.finished
        posterior = fit_pooled(hierarchy, units, likelihood, "nuts", schedule, seed, run)
        groups, obs = (
            parameter_groups(hierarchy, units, posterior, [], seed),
            table["trial"].unique().tolist(),
        )
        scored, rng = posterior.thinned(1000), np.random.default_rng(seed)
        densities = [
            [pointwise(hierarchy, units, likelihood, at)[0] for at in chain[scored]]
            for chain in posterior.personal
        ]
        groups["log_likelihood"] = dataset({"samples": np.array(densities)}, "obs", obs=obs, draw=scored)
        for group, personal in (
            ("posterior_predictive", np.concatenate(posterior.personal[:, posterior.thinned(50)])),
            ("prior_predictive", hierarchy.draw((50,), rng)[2]),
        ):
            values = hierarchy.values(personal, units)
            replicates = [
                _replicate(task, trial, Observer(**dict(zip(values, at, strict=True))), rng)
                for at in zip(*values.values(), strict=True)
            ]
            stacked = {name: np.array([[each[name] for each in replicates]]) for name in observed}
            groups[group] = dataset(stacked, "obs", obs=obs)
        groups["observed_data"] = xr.Dataset(
            {name: ("obs", part) for name, part in observed.items()}, {"obs": obs}
        )
        notes = [*table.attrs["notes"], *posterior.notes]
        tables, files = {"samples": table}, {name: text.encode()}
        return run.save(
            make_fit(groups, kind="observations", settings=settings, notes=notes, tables=tables, files=files)
        )
