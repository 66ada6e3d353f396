"""Commands on responses and on the observer."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from . import tables
from .app import app, fit, print_table, simulate
from .options import Columns, Out, Overwrite, Priors, Seed, Set, Settings, Where, given, repeated

Grammar = Annotated[str, Parameter(help="cho-lewis, factorial, a TOML file, or a from,to,p table.")]
OutFile = Annotated[Path, Parameter(metavar="FILE", help="The file to write.")]
Policy = Annotated[
    str | None,
    Parameter(metavar="FILE", help="From `train`, or 'threshold'. The shipped A2C policy by default."),
]
Model = Annotated[
    Literal["observer", "regression"] | None,
    Parameter(help="The observer, or its rival: a shifted-lognormal regression on surprisal and entropy."),
]
Formulas = Annotated[list[str] | None, repeated("FORMULA", "Such as 'kappa ~ group + (1 | participant)'.")]
Method = Annotated[
    Literal["nuts", "laplace"] | None, Parameter(help="NUTS, or a quick approximation for exploring.")
]
Deadline = Annotated[float | None, Parameter(help="Later responses, in milliseconds, are time-outs.")]
Chains = Annotated[int | None, Parameter(help="4 by default.")]
Warmup = Annotated[
    int | None, Parameter(help="Steps of warm-up for each chain; 400, or 200 past ten participants.")
]
Draws = Annotated[
    int | None, Parameter(help="For each chain. By default 500, and more if the chains need them.")
]
TargetAccept = Annotated[
    float | None, Parameter(help="Higher gives shorter steps; 0.9, or 0.8 past ten participants.")
]


@app.command
def beliefs(
    samples: str,
    /,
    *,
    grammar: Grammar = "cho-lewis",
    set: Set = None,
    column: Columns = None,
    where: Where = None,
) -> None:
    """Print the observer's posterior after each sample."""
    from ..inference.beliefs import beliefs

    print_table(beliefs(samples, grammar, set=set, column=column, where=where))


@app.command
def train(
    *,
    out: OutFile,
    grammar: Grammar = "cho-lewis",
    recipe: Literal["default", "paper"] = "default",
    steps: int | None = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a policy by A2C. With --grammar mixed, on tasks of 2 to 16 locations.

    Parameters
    ----------
    recipe
        One scorer for all locations, told kappa and error_cost; or Cho & Lewis's network and settings.
    steps
        Over all environments; by default the recipe's.
    """
    options = given(**locals())
    from ..agents.training import train

    train(**options)


@simulate.command(name="responses")
def simulate_responses(
    *,
    out: OutFile,
    grammar: Grammar = "cho-lewis",
    participants: int = 1,
    trials: int = 1000,
    policy: Policy = None,
    rt_unit: Literal["steps", "ms", "s"] = "steps",
    deadline: Deadline = None,
    set: Set = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Simulate the observer's responses, at the paper's values unless they are set.

    Parameters
    ----------
    trials
        Target trials for each participant.
    """
    options = given(**locals())
    from ..inference.response_simulation import simulate_responses

    simulate_responses(**options)


@fit.command(name="responses")
def fit_responses(
    *data: tables.Data,
    grammar: str | None = None,
    out: Out | None = None,
    settings: Settings = None,
    model: Model = None,
    policy: Policy = None,
    set: Set = None,
    prior: Priors = None,
    formula: Formulas = None,
    covariate: Annotated[list[str] | None, repeated("COLUMN", "A column with an effect on time.")] = None,
    holdout: tables.Holdout = None,
    column: Columns = None,
    where: Where = None,
    rt_unit: tables.RtUnit = None,
    keys: tables.Keys = None,
    deadline: tables.Deadline = None,
    min_rt: tables.MinRt = None,
    p_values: tables.PValues = None,
    order: tables.Order = None,
    split: tables.Split = None,
    force_grammar: tables.ForceGrammar = None,
    locations: tables.Locations = None,
    method: Method = None,
    chains: Chains = None,
    warmup: Warmup = None,
    draws: Draws = None,
    target_accept: TargetAccept = None,
    seed: Seed | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit the noisy-channel observer to choices and their times.

    Parameters
    ----------
    grammar
        cho-lewis, a TOML file, a from,to,p table, empirical or learned. A p_target column needs none.
    """
    options = given(**locals())
    from ..reports.fitting import fit_responses

    fit_responses(**options)


@fit.command(name="observations")
def fit_observations(
    samples: str | None = None,
    /,
    *,
    grammar: Grammar | None = None,
    out: Out | None = None,
    settings: Settings = None,
    set: Set = None,
    prior: Priors = None,
    column: Columns = None,
    where: Where = None,
    chains: Chains = None,
    warmup: Warmup = None,
    draws: Draws = None,
    target_accept: TargetAccept = None,
    seed: Seed | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit the noisy channel's three parameters to samples."""
    options = given(**locals())
    from ..reports.fitting import fit_observations

    fit_observations(**options)
