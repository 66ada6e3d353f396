"""A fit's report: the sections that all fits share, around those of its kind."""

import importlib
import importlib.util
from pathlib import Path

import pandas as pd
import xarray as xr

from ..data.errors import InputError
from ..inference.store import REPORT, FitOrFolder, as_fit
from ..inference.summary import summary
from . import common
from .figures import style
from .page import Section, write_page


def report(fit: FitOrFolder, out: str | Path | None = None) -> Path:
    """Write a fit's report and return its path.

    `out` is an .html file, or a folder to hold report.html; by default, the folder that the fit is in.
    """
    if out is None:
        if isinstance(fit, xr.DataTree):
            raise InputError("This fit was not given as a folder, so say where its report goes with out=.")
        out = Path(fit).parent if Path(fit).is_file() else fit
    loaded = as_fit(fit)
    path = Path(out) if Path(out).suffix == ".html" and not Path(out).is_dir() else Path(out, REPORT)
    if path.exists() and b'"generator" content="seqbayes"' not in path.read_bytes():
        raise InputError(
            f"{path} is not a report by seqbayes, so it stays. Move it, or choose another --out."
        )
    return write_report(loaded, summary(loaded), path)


def write_report(fit: xr.DataTree, table: pd.DataFrame, path: Path) -> Path:
    """`report`, for a fit whose summary `table` is at hand."""
    with style():
        sections = [
            common.convergence(fit, table),
            common.data(fit),
            common.parameters(table),
            common.priors(fit, table),
            *_own_sections(fit),
            common.participants(table),
            common.provenance(fit),
        ]
    return write_page(path, f"Fit of {fit.attrs['kind']}", common.subtitle(fit), sections)


def _own_sections(fit: xr.DataTree) -> list[Section]:
    """From `sections(fit)` in the module named after the fit's kind, for the kinds that have one."""
    name = f"{__package__}.{fit.attrs['kind']}"
    return importlib.import_module(name).sections(fit) if importlib.util.find_spec(name) else []
