"""Commands on saved fits."""

import logging
from pathlib import Path
from typing import Literal

from .app import app, print_table
from .options import Overwrite

logger = logging.getLogger("seqbayes")


@app.command
def compare(
    *fits: Path,
    unit: Literal["item", "trial"] | None = None,
    out: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank fits of the same data by leave-one-out prediction (CSV on stdout).

    Parameters
    ----------
    fits
        Two or more folders written by `seqbayes fit`.
    unit
        What to leave out. By default, items for judgements and otherwise trials.
    out
        A folder for comparison.csv and comparison.html, which has the plot.
    """
    from ..reports import comparison

    table = comparison.compare(fits, unit=unit, out=out, overwrite=overwrite)
    print_table(table)
    logger.info("%s", comparison.conclusion(table))


@app.command
def report(fit: Path, /, *, out: Path | None = None) -> None:
    """Write a saved fit's report again.

    Parameters
    ----------
    fit
        A folder written by `seqbayes fit`, or its posterior.nc.
    out
        An .html file or a folder. By default, report.html in the fit's folder.
    """
    from ..reports.report import report

    logger.info("Wrote %s", report(fit, out))
