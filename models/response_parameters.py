"""The response models' parameters, their priors, and which of them a design gives a role."""

from dataclasses import replace

import pandas as pd

from ..data.study import Study
from .observer import Observer
from .parameters import Parameter, positive, rate, real
from .ranges import RANGES

_PAPER = Observer()._asdict()


def _observer_rate(name: str, prior: str, spread: float = 0) -> Parameter:
    return rate(name, prior, RANGES[name][1], spread=spread, typical=_PAPER[name])


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        positive("kappa", "LogNormal(0.5, 0.7)", *RANGES["kappa"], spread=0.3, typical=_PAPER["kappa"]),
        rate("kappa_fluctuation", "Beta(2, 15)", 0.5, typical=0.1),
        _observer_rate("false_positive", "Beta(1.5, 15)"),
        _observer_rate("false_negative", "Beta(1.5, 15)"),
        _observer_rate("eta_noise", "Beta(1, 5)", spread=0.5),
        _observer_rate("eta_rand", "Beta(1.2, 3)"),
        _observer_rate("eta_trans", "Beta(1.2, 3)"),
        positive("error_cost", "LogNormal(0, 0.7)", *RANGES["error_cost"], typical=_PAPER["error_cost"]),
        real("grammar_weight", "Normal(0.6, 0.5)", *RANGES["grammar_weight"], bend=8, spread=0.2, typical=1),
        real("repeat_bias", "Normal(0, 0.7)", -3, 3, spread=0.5),
        positive("prior_strength", "LogNormal(2.5, 1.2)", 0.1, 1e4, spread=0.7, typical=10),
        positive("forgetting", "LogNormal(-6, 1.5)", 1e-6, 0.5, spread=0.7, typical=0.002),
        # Shared: were it each person's own, it would trade off with their kappa in separate modes.
        positive("step_ms", "LogNormal(2.7, 0.3)", 2, 300, typical=20),
        real("shift_ms", "Normal(150, 70)", spread=60, typical=150),
        positive("motor_ms", "LogNormal(5.3, 0.7)", 5, 10_000, spread=0.5, typical=150),
        # Narrow, or the motor time can mimic the decision's skew and the posterior splits in two.
        positive("motor_sd", "LogNormal(-1.5, 0.1)", 0.05, 2, typical=0.22),
        rate("slip", "Beta(1.5, 30)", 0.5, spread=1, typical=0.02),
        rate("error_rate", "Beta(1.5, 15)", spread=1, typical=0.04),
        real("error_surprisal", "Normal(0, 0.5)", spread=0.2),
        rate("error_neighbour", "Beta(2, 2)", spread=1, typical=0.5),
        rate("lapse", "Beta(1.5, 50)", 0.5, spread=1, typical=0.01),
        rate("lapse_correct", "Beta(2, 2)", spread=1, typical=0.5),
    )
}

# The regression has no decision time, so its lognormal must be free to carry all the skew.
_REGRESSION_SD = positive("motor_sd", "LogNormal(-0.9, 0.5)", 0.05, 2, spread=0.3, typical=0.4)


def parameters_for(
    study: Study, covariates: pd.DataFrame, *, regression: bool, answered: bool, conditioned: bool
) -> list[Parameter]:
    """`answered`: errors are recorded. `conditioned`: the policy is told the cost of an error."""
    grammar, in_ms = study.grammars[0], "rt_ms" in study.trials
    observer, remembers = not regression, not regression and study.kind != "p_target"
    has_role = {
        "kappa": observer,
        "kappa_fluctuation": observer and in_ms,
        "false_positive": observer and grammar.centre,
        "false_negative": observer,
        "eta_noise": remembers,
        "eta_rand": remembers and (grammar.centre or len(set(grammar.classes)) > 1),
        "eta_trans": observer and grammar.centre,
        "error_cost": observer and conditioned,
        "grammar_weight": observer and in_ms,
        "repeat_bias": observer and not grammar.centre and "time_repeat" in covariates,
        "prior_strength": observer and study.kind == "learned",
        "forgetting": observer and study.kind == "learned",
        "step_ms": observer and in_ms,
        "slip": observer and in_ms and answered,
        "error_rate": regression and answered,
        "error_surprisal": regression and answered and "time_surprisal" in covariates,
        "error_neighbour": regression and answered and len(grammar.symbols) > 2,
        "lapse_correct": in_ms and answered,
    }
    table = PARAMETERS | ({"motor_sd": _REGRESSION_SD} if regression else {})
    if not grammar.centre:  # the fast form takes any prior, so the whole range is open
        table["eta_noise"] = replace(table["eta_noise"], high=1)
    if in_ms:  # one person's data cannot tell it from their weight on the grammar
        table["eta_noise"] = replace(table["eta_noise"], spread=0)
    return [table[name] for name in table if has_role.get(name, in_ms)] + [
        _time_effect(name, column) for name, column in covariates.items()
    ]


def typical_spread(parameter: Parameter) -> float:
    """How much simulated people differ unless told otherwise: half the prior's scale, or not in habits."""
    return parameter.spread / 2 * (not parameter.name.startswith("time_"))


def _time_effect(name: str, column: pd.Series) -> Parameter:
    """A log ratio of times for each unit of the covariate; the prior allows some 30% over its usual range."""
    width = 0.3 if column.isin([-1, 0, 1]).all() else float(f"{0.15 / column.std():.1g}")
    return real(name, f"Normal(0, {width})", spread=width / 2)
