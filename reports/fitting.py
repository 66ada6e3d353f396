"""The public `fit_responses`, `fit_judgements` and `fit_observations`.

Each is the function of that name in `inference`, which also takes `settings=` (a TOML file of its keyword
arguments) and, given `out=`, writes report.html once the fit is safely saved. Each is imported on first
use, so that one model never loads the other's libraries.
"""

import functools
import importlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xarray as xr

from ..data.settings import arguments_for
from ..inference.fit import KINDS
from ..inference.store import REPORT
from ..inference.summary import summary, verdict
from .report import write_report

logger = logging.getLogger("seqbayes")

fit_responses: Callable[..., xr.DataTree]
fit_judgements: Callable[..., xr.DataTree]
fit_observations: Callable[..., xr.DataTree]


def reported(function: Callable[..., xr.DataTree]) -> Callable[..., xr.DataTree]:
    """`function`, taking `settings=`, logging the verdict and writing the report."""

    @functools.wraps(function)
    def fit_and_report(*args: Any, settings: str | Path | None = None, **options: Any) -> xr.DataTree:
        arguments = arguments_for(function, settings, *args, **options)
        fit = function(**arguments)
        table = summary(fit)
        outcome = verdict(fit, table)
        logger.log(logging.INFO if outcome.status == "converged" else logging.WARNING, "%s", outcome)
        if (out := arguments.get("out")) is not None:
            logger.info("Wrote %s", write_report(fit, table, Path(out, REPORT)))
        return fit

    addition = "`settings` is a TOML file of these arguments. With `out`, the folder also gets report.html."
    fit_and_report.__doc__ = f"{inspect.getdoc(function)}\n\n{addition}"
    return fit_and_report


def __getattr__(name: str) -> Callable[..., xr.DataTree]:
    if name not in [f"fit_{kind}" for kind in KINDS]:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"..inference.{name.removeprefix('fit_')}", __package__)
    return reported(getattr(module, name))
