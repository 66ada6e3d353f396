"""An experiment that has not been run: a design and a model, which can be simulated and fitted.

Recovery, model recovery and power are each a loop over `simulate` and `fit`, for either kind of data.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError
from ..data.labels import listing, split_items
from ..models.formula import formula_columns
from .summary import MAX_R_HAT_INDIVIDUAL, MIN_ESS_INDIVIDUAL, parameter_draws, summary

RANKED = 99  # evenly spaced draws, among which the truth is ranked
LEVELS = {"lower_95": 0.025, "lower_90": 0.05, "upper_90": 0.95, "upper_95": 0.975}


class Experiment(Protocol):
    @property
    def description(self) -> str:
        """The design and the model, in a sentence."""

    @property
    def identity(self) -> Any:
        """All that decides a replicate, for `fingerprint`."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The free population parameters, and the values that each may take."""

    def draw(
        self, count: int, rng: np.random.Generator, stated: Mapping[str, float] | None = None
    ) -> tuple[dict[str, np.ndarray], Any]:
        """[count] true values, named as `estimates` names them, and all the values of the first study.

        They come from the prior or, given `stated`, from those values and the simulator's defaults.
        """

    def simulate(self, study: Any, rng: np.random.Generator) -> Any:
        """Data, from what `draw` gave."""

    def fit(self, data: Any, seed: int, comparable: bool = False) -> xr.DataTree:
        """A short fit of this or a rival's data; with what `compare` needs, if `comparable`."""


def first_participant(posterior: xr.Dataset) -> dict[str, np.ndarray]:
    """[chain, draw] values. One participant stands for all, and keeps replicates independent."""
    return {
        str(name): values.isel(participant=0).values
        for name, values in posterior.data_vars.items()
        if "participant" in values.dims
    }


def status_of(fit: xr.DataTree) -> str:
    """A replicate's verdict. Its errors average out over replicates, so the limits are a participant's."""
    if fit.attrs["method"] == "laplace":
        return "approximate"
    rows = summary(fit).query("level == 'population'")
    mixed = (rows["r_hat"] <= MAX_R_HAT_INDIVIDUAL) & (rows["ess_bulk"] >= MIN_ESS_INDIVIDUAL)
    return "converged" if mixed.all() and not fit["sample_stats"]["diverging"].any() else "not converged"


def replicate(
    maker: Experiment, fitter: Experiment, stated: Mapping[str, float] | None, rng: np.random.Generator
) -> dict[str, Any]:
    """Simulate one study and fit it. The arrays have a value for each of `parameter`."""
    truth, study = maker.draw(1, rng, stated)
    fit = fitter.fit(maker.simulate(study, rng), int(rng.integers(2**31)))
    named = parameter_draws(fit, "posterior", "population") | first_participant(fit["posterior"].to_dataset())
    names = [name for name in named if name in truth]
    draws = np.array([named[name].ravel() for name in names], float)
    if not np.isfinite(draws).all():
        raise FloatingPointError("the posterior has draws that are not finite")
    true = np.array([truth[name][0] for name in names], float)
    ranked = draws[:, np.linspace(0, draws.shape[1] - 1, RANKED).round().astype(int)]
    return {
        "parameter": names,
        "truth": true,
        "mean": draws.mean(axis=1),
        "sd": draws.std(axis=1, ddof=1),
        **dict(zip(LEVELS, np.quantile(draws, list(LEVELS.values()), axis=1), strict=True)),
        "rank": (ranked < true[:, None]).sum(axis=1),
        "correlation": pd.DataFrame(draws.T).rank().corr().to_numpy(),
        "status": status_of(fit),
    }


def estimates(results: Sequence[Mapping[str, np.ndarray]], names: Iterable[str]) -> pd.DataFrame:
    """A row for each replicate and parameter. Those of a failed replicate have no numbers."""
    columns = ["parameter", "truth", "mean", "sd", *LEVELS, "rank"]
    blank = {**dict.fromkeys(columns, np.nan), "parameter": list(names)}
    tables = [
        pd.DataFrame(blank if "failure" in result else {column: result[column] for column in columns}).assign(
            status=str(result.get("status", "failed")),
            seconds=float(result["seconds"]),
            failure=str(result.get("failure", "")),
        )
        for result in results
    ]
    table = pd.concat(tables, keys=range(1, len(tables) + 1), names=["replicate", None])
    return table.reset_index(0).reset_index(drop=True)


def tally(status: pd.Series) -> dict[str, int]:
    """How many replicates there were, and how many went wrong."""
    return {
        "replicates": len(status),
        "failed": int((status == "failed").sum()),
        "unconverged": int((status == "not converged").sum()),
    }


@contextmanager
def quietly() -> Iterator[None]:
    """Without the reader's notes, which would describe a design's placeholder responses."""
    logger = logging.getLogger("seqbayes")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def with_groups(trials: pd.DataFrame, formulas: Iterable[str]) -> pd.DataFrame:
    """If a formula names `group` and the design has none, participants take turns to be in a and b."""
    if "group" in trials or not any("group" in formula_columns(side) for side in formulas):
        return trials
    return trials.assign(group=np.array(["a", "b"])[pd.factorize(trials["participant"])[0] % 2])


def chosen_theories(names: Iterable[str] | str | None, known: Iterable[str]) -> list[str]:
    """The theories that the user named, in any letter case; all of them if none."""
    by_name = {name.lower(): name for name in known}
    chosen = list(dict.fromkeys(name.lower() for name in split_items(names))) or list(by_name)
    if len(chosen) < 2 or not by_name.keys() >= set(chosen):
        raise InputError(f"--theory: this design can compare two or more of {listing(by_name.values())}.")
    return [by_name[name] for name in chosen]


def refuse_beside_fit(**design: Any) -> None:
    for name, value in design.items():
        if value is not None:
            raise InputError(f"--fit gives the design, so leave out {name.replace('_', '-')}.")


def overridden(
    settings: Mapping[str, Any], fixed: Mapping[str, float] | None, prior: Mapping[str, Any] | None
) -> dict[str, dict[str, Any]]:
    """A fit's `set` and `prior`, under the user's. Giving a parameter one cancels its other."""
    new: dict[str, Mapping[str, Any]] = {"set": fixed or {}, "prior": prior or {}}
    given = {*new["set"], *new["prior"]}
    return {
        key: {name: value for name, value in settings.get(key, {}).items() if name not in given}
        | dict(values)
        for key, values in new.items()
    }
