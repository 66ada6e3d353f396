"""The command tree. Command modules import the heavy libraries only when a command runs."""

from cyclopts import App

app = App(name="seqbayes", help="Bayesian analysis of experiments on sequence learning.")
read = app.command(App(name="read", help="Print a table as seqbayes understands it."))
simulate = app.command(App(name="simulate", help="Write data simulated from a model."))
fit = app.command(App(name="fit", help="Fit a model and write its folder and report."))
