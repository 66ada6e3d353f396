"""Partial pooling of a model's parameters over participants, with a formula on each.

Every term of every parameter's formula is a coefficient. Each participant has a vector of them:
the population's, plus a normal deviation for those that vary. A unit is a set of one participant's
trials on which all formulas take the same value, and so all parameters do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax import Array

from ..data.errors import InputError
from ..data.priors import Prior, parse_priors
from .arrays import AnyArray
from .formula import INTERCEPT, build_design
from .parameters import Link, Parameter, draw_priors, log_priors, positive, real
from .units import Likelihood, total

MAX_UNITS = 50  # for one participant


@dataclass(frozen=True)
class Hierarchy:
    free: tuple[Parameter, ...]
    fixed: tuple[tuple[str, float], ...]
    coefficients: tuple[Parameter, ...]  # the first of them are the free parameters' intercepts, in order
    owner: tuple[int, ...]  # each coefficient's parameter
    varying: tuple[int, ...]  # the coefficients that vary by participant: first those with a free spread
    spreads: tuple[Parameter, ...]
    fixed_spreads: tuple[float, ...]
    participants: int

    def scales(self, spreads: AnyArray) -> Array:
        """[..., varying] SDs, from the free spreads on their unbounded scale."""
        fixed = jnp.broadcast_to(
            jnp.array(self.fixed_spreads), (*spreads.shape[:-1], len(self.fixed_spreads))
        )
        return jnp.concatenate([Link.of(self.spreads).natural(spreads), fixed], axis=-1)

    def personal(self, population: AnyArray, spreads: AnyArray, deviations: AnyArray) -> Array:
        """[..., participant, coefficient]"""
        place = np.eye(len(self.coefficients), dtype="f4")[list(self.varying)]
        return jnp.add(population[..., None, :], (self.scales(spreads)[..., None, :] * deviations) @ place)

    def draw(
        self,
        shape: tuple[int, ...],
        rng: np.random.Generator,
        people: int | None = None,
        at: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[*shape, ...] population values, spreads and personal values: from the prior, or around `at`."""
        parameters = (*self.coefficients, *self.spreads)
        free = draw_priors(parameters, shape, rng) if at is None else np.tile(at, (*shape, 1))
        population, spreads = np.split(free, [len(self.coefficients)], axis=-1)
        deviations = rng.normal(
            size=(*shape, self.participants if people is None else people, len(self.varying))
        )
        return population, spreads, np.asarray(self.personal(population, spreads, deviations))

    def values(self, personal: AnyArray, units: "Units") -> dict[str, Array]:
        """Each parameter's [..., unit] natural values, fixed ones too."""
        terms = personal[..., units.participant, :] * units.terms
        natural = Link.of(self.free).natural(terms @ np.eye(len(self.free), dtype="f4")[list(self.owner)])
        values = {parameter.name: natural[..., index] for index, parameter in enumerate(self.free)}
        return values | {name: jnp.full(natural.shape[:-1], value) for name, value in self.fixed}


unit_values = jax.jit(Hierarchy.values, static_argnums=0)


class Units(NamedTuple):
    participant: np.ndarray  # [unit]
    terms: AnyArray  # [unit, coefficient]


def _sample_free(name: str, parameters: tuple[Parameter, ...]) -> Array:
    free = numpyro.sample(name, dist.ImproperUniform(dist.constraints.real, (), (len(parameters),)))
    numpyro.factor(f"{name}_prior", log_priors(parameters, free).sum())
    return free


def pooled_model(hierarchy: Hierarchy, units: Units, likelihood: Likelihood) -> None:
    """The NumPyro model of every fit to responses or samples."""
    population = _sample_free("population", hierarchy.coefficients)
    spreads = _sample_free("spreads", hierarchy.spreads)
    shape = (hierarchy.participants, len(hierarchy.varying))
    deviations = numpyro.sample("deviations", dist.Normal().expand(shape).to_event())
    values = hierarchy.values(hierarchy.personal(population, spreads, deviations), units)
    numpyro.factor("data", total(likelihood, values))


def split_formulas(formulas: Sequence[str]) -> dict[str, str]:
    """{"kappa": "group + (1 | participant)"} from ["kappa ~ group + (1 | participant)"]."""
    sides: dict[str, str] = {}
    for formula in formulas:
        name, tilde, right = (part.strip() for part in formula.partition("~"))
        if not (name and tilde and right) or name in sides:
            raise InputError(
                f"--formula {formula!r}: give each parameter one, like 'kappa ~ group + (1 | participant)'."
            )
        sides[name] = right
    return sides


def _terms(parameter: Parameter, formula: str | None, trials: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A parameter's design matrix, and the columns whose coefficients vary by participant."""
    several = trials["participant"].nunique() > 1
    if formula is None:
        return pd.DataFrame({INTERCEPT: 1.0}, trials.index), [INTERCEPT] * (several and parameter.spread > 0)
    design = build_design(formula, trials)
    varying = list(design.varying.get("participant", ()))
    if set(design.varying) - {"participant"} or not {INTERCEPT, *varying} <= set(design.fixed):
        raise InputError(
            f"--formula {parameter.name}: keep the intercept, group by participant only, "
            "and list each varying term among the common ones too."
        )
    if np.linalg.matrix_rank(design.fixed.drop_duplicates()) < design.fixed.shape[1]:
        raise InputError(f"--formula {parameter.name}: a term does not vary, or repeats what the others say.")
    return design.fixed, varying * several


def build_hierarchy(
    parameters: Sequence[Parameter],
    trials: pd.DataFrame,
    fixed: Mapping[str, float],
    priors: Mapping[str, str | Prior],
    formulas: Mapping[str, str],
) -> tuple[Hierarchy, Units, np.ndarray]:
    """The hierarchy, its units, and each trial's unit. Participants are numbered as their categories."""
    free = [parameter for parameter in parameters if parameter.name not in fixed]
    for name in formulas.keys() - {parameter.name for parameter in free}:
        raise InputError(f"--formula {name}: the free parameters are {', '.join(p.name for p in free)}.")
    rows = []  # whether it is a slope, coefficient, owner, its column, its spread or None
    for owner, parameter in enumerate(free):
        matrix, varying = _terms(parameter, formulas.get(parameter.name), trials)
        for term, column in matrix.items():
            # A slope's prior suits a change over its term's whole range, whatever the unit.
            width = max(2 * parameter.spread, 0.5) / (np.ptp(column) or 1)
            slope = term != INTERCEPT
            own = (
                real(f"{parameter.name}_{term}", f"Normal(0, {width:.2g})", spread=width / 2)
                if slope
                else parameter
            )
            spread = (
                positive(f"{own.name}_sd", f"HalfNormal({own.spread or 0.5:.2g})")
                if term in varying
                else None
            )
            rows.append((slope, own, owner, column.to_numpy("f4"), spread))
    if not rows:
        raise InputError("Every parameter is fixed, so there is nothing to fit.")
    _, coefficients, owners, columns, spreads = zip(*sorted(rows, key=lambda row: row[0]), strict=True)

    settable = {parameter.name: parameter for parameter in (*parameters, *filter(None, spreads))}
    check_values(settable, fixed)
    given = parse_priors(priors, [p.name for p in (*coefficients, *spreads) if p and p.name not in fixed])

    def with_prior(parameter: Parameter) -> Parameter:
        return parameter.with_prior(given[parameter.name]) if parameter.name in given else parameter

    learned = [index for index, spread in enumerate(spreads) if spread and spread.name not in fixed]
    known = [index for index, spread in enumerate(spreads) if spread and fixed.get(spread.name)]
    person = trials["participant"].astype("category").cat.codes.to_numpy()
    distinct = pd.DataFrame(np.column_stack([person, *columns]))
    unit = distinct.groupby(list(distinct)).ngroup().to_numpy()
    first = np.unique(unit, return_index=True)[1]
    if np.bincount(person[first]).max() > MAX_UNITS:
        raise InputError(
            f"The formulas take over {MAX_UNITS} values within one participant. "
            "Use --covariate for something that changes from trial to trial."
        )
    hierarchy = Hierarchy(
        free=tuple(map(with_prior, free)),
        fixed=tuple((p.name, float(fixed[p.name])) for p in parameters if p.name in fixed),
        coefficients=tuple(map(with_prior, coefficients)),
        owner=owners,
        varying=(*learned, *known),
        spreads=tuple(with_prior(spreads[index]) for index in learned),
        fixed_spreads=tuple(float(fixed[spreads[index].name]) for index in known),
        participants=int(person.max()) + 1,
    )
    return hierarchy, Units(person[first], distinct.to_numpy("f4")[first, 1:]), unit


def check_values(parameters: Mapping[str, Parameter], values: Mapping[str, float]) -> None:
    for name, value in values.items():
        if name not in parameters:
            raise InputError(
                f"--set {name}: it has no role here. The parameters are {', '.join(parameters)}."
            )
        parameters[name].check(value)
