"""Commands that test the inference and plan experiments."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from .app import app, print_table
from .judgements import Between, Flag, Formula, Ratings, Separator, Test, Training
from .options import Out, Overwrite, Priors, Seed, given, number, pairs, repeated
from .responses import Deadline, Formulas, Grammar, Method, Model, Policy

recover = app.command(App(name="recover", help="Simulate and refit, to see what a design can recover."))
power = app.command(App(name="power", help="The chance that a design meets a goal, by size."))

Fit = Annotated[str | None, Parameter(metavar="DIR", help="Take the design and model of this fit.")]
Fixed = Annotated[dict[str, float] | None, pairs("NAME=VALUE", "Fix it in simulation and fit.", number)]
Theories = Annotated[Flag, Parameter(help="Model recovery: how often compare picks the true theory.")]
Theory = Annotated[list[str] | None, repeated("NAME", "Model recovery among only these theories.")]
Unit = Annotated[Literal["steps", "ms", "s"] | None, Parameter(help="Steps by default.")]
Record = Annotated[
    Literal["onset", "arrival", "return"] | None,
    Parameter(help="In steps, the last time that is recorded on a trial; return by default."),
]
Replicates = Annotated[int, Parameter(help="Simulated studies for each design or theory.")]
Workers = Annotated[int | None, Parameter(help="Local processes; one a core by default.")]
Scheduler = Annotated[str | None, Parameter(metavar="ADDRESS", help="Run on this Dask scheduler instead.")]
People = Annotated[list[str] | None, repeated("N,N...", "Numbers of participants to try.")]
Trials = Annotated[list[str] | None, repeated("N,N...", "Numbers of trials for each participant to try.")]
Effect = Annotated[dict[str, float] | None, pairs("NAME=VALUE", "A true value to tell from --null.", number)]
Null = Annotated[float, Parameter(help="What an effect's 95% interval must exclude.")]
Precision = Annotated[dict[str, float] | None, pairs("NAME=WIDTH", "The widest 95% interval wanted.", number)]
Truth = Annotated[
    dict[str, float] | None, pairs("NAME=VALUE", "A true value, which is still estimated.", number)
]
Known = Annotated[list[str] | None, repeated("NAME", "A parameter in --set that the analysis fixes.")]


def _run(function: str, options: dict[str, object]) -> None:
    from ..reports import planning

    print_table(getattr(planning, function)(**given(**options)))


@recover.command(name="responses")
def recover_responses(
    *,
    out: Out,
    grammar: Grammar | None = None,
    trials: int | None = None,
    participants: int | None = None,
    fit: Fit = None,
    rt_unit: Unit = None,
    record: Record = None,
    deadline: Deadline = None,
    policy: Policy = None,
    model: Model = None,
    formula: Formulas = None,
    set: Fixed = None,
    prior: Priors = None,
    method: Method = None,
    theories: Theories = None,
    theory: Theory = None,
    replicates: Replicates = 200,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Recover the response model's parameters, drawn from their priors (CSV on stdout).

    Parameters
    ----------
    trials
        Target trials for each participant; 1000 by default.
    participants
        1 by default.
    """
    _run("recover_responses", locals())


@recover.command(name="judgements")
def recover_judgements(
    test: Test | None = None,
    /,
    *,
    out: Out,
    training: Training | None = None,
    participants: int | None = None,
    trials: int | None = None,
    fit: Fit = None,
    ratings: Ratings = None,
    between: Between = None,
    separator: Separator = None,
    formula: Formula = None,
    set: Fixed = None,
    prior: Priors = None,
    theories: Theories = None,
    theory: Theory = None,
    replicates: Replicates = 200,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Recover the endorsement model's parameters, drawn from their priors (CSV on stdout).

    Parameters
    ----------
    participants
        30 by default, or those that the lists name.
    trials
        Test strings for each participant; the whole list by default.
    """
    _run("recover_judgements", locals())


@power.command(name="responses")
def power_responses(
    *,
    out: Out,
    grammar: Grammar = "cho-lewis",
    participants: People = None,
    trials: Trials = None,
    effect: Effect = None,
    null: Null = 0,
    precision: Precision = None,
    set: Truth = None,
    known: Known = None,
    rt_unit: Unit = None,
    record: Record = None,
    deadline: Deadline = None,
    policy: Policy = None,
    model: Model = None,
    formula: Formulas = None,
    prior: Priors = None,
    method: Method = None,
    replicates: Replicates = 100,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Power for an experiment on responses (CSV on stdout)."""
    _run("power_responses", locals())


@power.command(name="judgements")
def power_judgements(
    test: Test | None = None,
    /,
    *,
    out: Out,
    training: Training | None = None,
    participants: People = None,
    trials: Trials = None,
    effect: Effect = None,
    null: Null = 0,
    precision: Precision = None,
    set: Truth = None,
    known: Known = None,
    ratings: Ratings = None,
    between: Between = None,
    separator: Separator = None,
    formula: Formula = None,
    prior: Priors = None,
    replicates: Replicates = 100,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Power for an experiment on judgements (CSV on stdout)."""
    _run("power_judgements", locals())
