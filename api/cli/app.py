"""The command tree. Command modules import the heavy libraries only when a command runs."""

import sys
from typing import TYPE_CHECKING

from cyclopts import App

if TYPE_CHECKING:
    import pandas as pd

app = App(name="seqbayes", help="Bayesian analysis of experiments on sequence learning.")
read = app.command(App(name="read", help="Print a table as seqbayes understands it."))
simulate = app.command(App(name="simulate", help="Write data simulated from a model."))
fit = app.command(App(name="fit", help="Fit a model and write its folder and report."))


def print_table(table: "pd.DataFrame") -> None:
    from ..data.export import write_csv

    write_csv(table, sys.stdout)
