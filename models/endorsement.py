"""The endorsement model: a hierarchical regression on the log odds of calling a string grammatical.

    eta = intercept + sum_k w_k (x_k - mean x_k) + the participant's own deviations + the item's effect
    P(answer > c) = logistic(eta - cutpoint_c)

Cutpoints average zero, so yes/no is the case of two answers and one cutpoint at zero. `log_odds` and
`cutpoints` take NumPy arrays or PyTensor variables: simulation, fitting and prediction all call them.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, gammaln

from ..data.errors import InputError
from ..data.priors import Prior
from .formula import INTERCEPT, Design, build_design

DEFAULT_FORMULA = "s_forward + s_backward + (1 + s_forward + s_backward | participant) + (1 | item)"
MAX_WEIGHTS, MAX_EFFECTS, MAX_CATEGORIES = 60, 20_000, 21

type Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Varying:
    """One term that varies by one grouping, as normal deviations around zero."""

    weight: str  # the population weight that it deviates from, whether or not the model has it
    grouping: str
    levels: pd.Index

    @property
    def spread(self) -> str:
        """The name of its standard deviation."""
        if self.grouping == "item":
            return "item_sd"
        return f"{self.weight}_sd" if self.grouping == "participant" else f"{self.name}_sd"

    @property
    def name(self) -> str:
        """The name of its values, one for each level."""
        return "item_effect" if self.grouping == "item" else f"{self.weight}_{self.grouping}"


@dataclass(frozen=True, eq=False)
class Regression:
    """A formula laid out over N rows: P weights, and M varying terms whose Q effects share one vector."""

    weights: tuple[str, ...]
    varying: tuple[Varying, ...]
    fixed: Floats  # [N, P]
    level: NDArray[np.int64]  # [M, N] position among the effects
    value: Floats  # [M, N]
    categories: int

    @property
    def spreads(self) -> tuple[str, ...]:
        return tuple(term.spread for term in self.varying)

    @property
    def gaps(self) -> tuple[str, ...]:
        """The widths in logits of the ratings between the lowest and the highest."""
        return tuple(f"gap_{category}" for category in range(2, self.categories))

    @property
    def parameters(self) -> tuple[str, ...]:
        """The population parameters, in the order of every array of them."""
        return self.weights + self.spreads + self.gaps

    @property
    def term(self) -> NDArray[np.int64]:
        """[Q] the varying term that each effect belongs to."""
        return np.repeat(np.arange(len(self.varying)), [len(term.levels) for term in self.varying])

    def split(self, population: NDArray[Any]) -> list[NDArray[Any]]:
        """Weights, spreads and gaps, from an array whose last axis is `parameters`."""
        return np.split(population, np.cumsum([len(self.weights), len(self.varying)]), axis=-1)


def log_odds(weights: Any, effects: Any, fixed: Any, level: Any, value: Any) -> Any:
    """[..., N] eta, from weights [..., P] and effects [..., Q]."""
    return weights @ fixed.T + (effects[..., level] * value).sum(axis=-2)


def cutpoints(gaps: Any, xp: Any = np) -> Any:
    """[..., C - 1] increasing cutpoints with mean zero, from gaps [..., C - 2]."""
    steps = xp.cumsum(xp.concatenate([0 * gaps.sum(axis=-1, keepdims=True), gaps], axis=-1), axis=-1)
    return steps - steps.mean(axis=-1, keepdims=True)


def probabilities(eta: Floats, gaps: Floats) -> Floats:
    """[..., N, C] the probability of each answer, from eta [..., N] and gaps [..., C - 2]."""
    above = expit(eta[..., None] - cutpoints(gaps)[..., None, :])
    return -np.diff(above, axis=-1, prepend=1.0, append=0.0)


def draw_answers(
    eta: Floats, gaps: Floats, answers: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """[..., N] each row's category or, if rows have several yes/no answers, the number of yes."""
    if answers.max() > 1:
        return rng.binomial(answers, expit(eta))
    return ((eta + rng.logistic(size=eta.shape))[..., None] > cutpoints(gaps)[..., None, :]).sum(axis=-1)


def comparisons(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats, Floats]:
    """Answers [N, C] as logistic comparisons: their row, cutpoint, answers just above it, and all answers.

    With s the logistic, P(answer c) = s(eta - lower cutpoint) s(upper cutpoint - eta) (1 - exp(-gap)). So
    an answer is a comparison with each cutpoint beside it, and no two probabilities are subtracted.
    """
    total = counts[:, 1:] + counts[:, :-1]
    row, cut = np.nonzero(total)
    return row, cut, counts[row, cut + 1].astype(float), total[row, cut].astype(float)


def log_likelihood(eta: Floats, gaps: Floats, counts: NDArray[np.int64]) -> Floats:
    """[draws, N] the log probability of each row's answers [N, C]."""
    row, cut, above, total = comparisons(counts)
    if gaps.shape[-1]:
        eta = eta[:, row] - cutpoints(gaps)[:, cut]
    terms = above * eta - total * (np.maximum(eta, 0) + np.log(1 + np.exp(-np.abs(eta))))
    if gaps.shape[-1]:
        terms = np.add.reduceat(terms, np.searchsorted(row, np.arange(len(counts))), axis=1)
        terms += np.log(-np.expm1(-gaps)) @ counts[:, 1:-1].T
    return terms + (gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1))


def weight_name(column: str) -> str:
    """A design column's parameter: `s_forward` has `w_forward`, and `group[b]` has `w_group[b]`."""
    if column == INTERCEPT:
        return "intercept"
    return "w_" + re.sub(r"\bs_(forward|backward|average)\b", r"\1", column).replace("/", " over ")


def lay_out(
    formula: str, table: pd.DataFrame, categories: int, fitted: pd.DataFrame | None = None
) -> Regression:
    """Lay a formula out over a table, with predictors centred on their means in the `fitted` table.

    A grouping gets no effects if it has one level, or if no level has a second answer. Levels that are
    not in the fitted table follow those that are.
    """
    reference = build_design(formula, table if fitted is None else fitted)
    design = reference if fitted is None else build_design(formula, table, fitted=fitted)
    known = table if fitted is None else fitted
    varying: list[Varying] = []
    level, value, start = [], [], 0
    for grouping in _groupings(reference, known):
        levels = pd.Index(sorted(set(known[grouping])))
        levels = levels.append(pd.Index(sorted(set(table[grouping]).difference(levels)), dtype=levels.dtype))
        columns = _centred(design.varying[grouping], reference.varying[grouping])
        if grouping == "item" and list(columns) != [INTERCEPT]:
            raise InputError("only the intercept can vary by item: write (1 | item)")
        for column, values in columns.items():
            varying.append(Varying(weight_name(str(column)), grouping, levels))
            level.append(start + levels.get_indexer(table[grouping]))
            value.append(values)
            start += len(levels)
    if design.fixed.shape[1] > MAX_WEIGHTS or start > MAX_EFFECTS:
        raise InputError(
            f"the formula gives {design.fixed.shape[1]} weights and {start:,} varying effects; "
            f"the limits are {MAX_WEIGHTS} and {MAX_EFFECTS:,}"
        )
    names = pd.Index(
        [*map(weight_name, design.fixed), *(term.spread for term in varying), "chain", "draw", "obs"]
    )
    for name in [*names[names.duplicated()], *names.intersection(list(design.varying))]:
        raise InputError(f"the formula would give two things the name '{name}'; rename that column")
    shape = (len(varying), len(table))
    return Regression(
        tuple(map(weight_name, design.fixed)),
        tuple(varying),
        _centred(design.fixed, reference.fixed).to_numpy(),
        np.array(level, dtype=np.int64).reshape(shape),
        np.array(value, dtype=float).reshape(shape),
        categories,
    )


def default_priors(model: Regression) -> dict[str, Prior]:
    """Weak priors, on the scale of one standard deviation of each predictor."""

    def scale(logits: float, predictor: Floats) -> float:
        return float(f"{logits / (predictor.std() if np.ptp(predictor) > 1e-9 else 1):.2g}")

    priors = [Prior("Normal", (0.0, scale(2, column))) for column in model.fixed.T]
    priors += [Prior("HalfNormal", (scale(1, column),)) for column in model.value]
    priors += [Prior("HalfNormal", (3.0,)) for _ in model.gaps]
    return dict(zip(model.parameters, priors, strict=True))


def check_values(model: Regression, values: Mapping[str, float]) -> None:
    """Refuse a fixed value for a parameter that the model lacks, or outside its range."""
    for name, value in values.items():
        if name not in model.parameters:
            raise InputError(f"--set {name}: the model's parameters are {', '.join(model.parameters)}")
        if (
            not np.isfinite(value)
            or (name in model.spreads and value < 0)
            or (name in model.gaps and value <= 0)
        ):
            raise InputError(f"--set {name}={value}: values must be finite, spreads 0 or more, gaps above 0")


def _groupings(design: Design, table: pd.DataFrame) -> list[str]:
    answers = table["n"].sum() if "n" in table else len(table)
    return [grouping for grouping in design.varying if 1 < table[grouping].nunique() < answers]


def _centred(columns: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Centre the predictors, if there is an intercept to take up their means."""
    if INTERCEPT not in columns:
        return columns
    return columns - reference.mean().where(reference.columns != INTERCEPT, 0.0)
