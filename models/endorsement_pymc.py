"""The endorsement model in PyMC, over coordinates in which its posterior is close to a standard normal.

Were the likelihood Gaussian, an effect with precision h from the data and prior spread sd would, given
the population parameters, have variance v = sd^2 / (1 + h sd^2) and a mean of v times its score. So

    effect = v (score + coupling @ weights) + sqrt(v) z

is non-centred where data are weak, centred where they are strong, and follows sd and the weights as they
move. It is a change of variables with its Jacobian: a poor `Coordinates` costs time, never accuracy.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray

from ..data.priors import FAMILIES, Prior
from .endorsement import Floats, Regression, comparisons, cutpoints, log_odds


class Coordinates(NamedTuple):
    """The map from the sampler's vector to R population parameters, F of them free, and Q effects."""

    centre: Floats  # [R]
    basis: Floats  # [R, F]
    lower: Floats  # [R] where a bounded parameter starts
    unit: Floats  # [R] its scale if it is bounded below, its range if on both sides
    bounds: NDArray[np.int64]  # [R] 0, 1 or 2
    spread: NDArray[np.int64]  # [Q] position of each effect's spread among the parameters
    precision: Floats  # [Q]
    score: Floats  # [Q]
    coupling: Floats  # [P, Q]


def to_parameters(z: Any, to: Coordinates, xp: Any = np) -> tuple[Any, Any, Any]:
    """Population parameters [..., R], effects [..., Q] and the log Jacobian up to a constant."""
    free = to.basis.shape[1]
    raw = to.centre + z[..., :free] @ to.basis.T
    # Softplus, not exp, keeps the wall on the right of a small spread from causing divergences.
    softplus = xp.logaddexp(0, raw)
    bounded = to.lower + to.unit * xp.where(to.bounds > 1, xp.exp(raw - softplus), softplus)
    population = xp.where(to.bounds > 0, bounded, raw)
    prior_variance = population[..., to.spread] ** 2
    variance = prior_variance / (1 + to.precision * prior_variance)
    score = to.score + population[..., : to.coupling.shape[0]] @ to.coupling
    effects = variance * score + xp.sqrt(variance) * z[..., free:]
    log_jacobian = ((to.bounds > 0) * raw - to.bounds * softplus).sum(axis=-1)
    return population, effects, log_jacobian + xp.log(variance).sum(axis=-1) / 2


def model_data(
    model: Regression, counts: NDArray[np.int64], priors: Mapping[str, Prior], coordinates: Coordinates
) -> dict[str, NDArray[Any]]:
    """Every array that `endorsement_model` reads. Parameters that are not in `priors` are fixed."""
    row, cut, above, total = comparisons(counts)
    data = coordinates._asdict() | {
        "fixed": model.fixed[row],
        "level": model.level[:, row],
        "value": model.value[:, row],
        "cut": cut,
        "above": above,
        "total": total,
        "between": counts[:, 1:-1].sum(axis=0).astype(float),
    }
    for family in prior_families(priors):
        names = [name for name, prior in priors.items() if prior.family == family]
        data[f"{family}_parameters"] = np.array([model.parameters.index(name) for name in names], np.int64)
        for argument in FAMILIES[family]:
            data[f"{family}_{argument}"] = np.array(
                [priors[name].keywords[argument] for name in names], float
            )
    return {name: np.array(array, order="C") for name, array in data.items()}


def prior_families(priors: Mapping[str, Prior]) -> tuple[str, ...]:
    """All that the graph depends on, so one compiled model serves every formula, size and kind of answer."""
    return tuple(sorted({"Normal", "HalfNormal"} | {prior.family for prior in priors.values()}))


def endorsement_model(data: Mapping[str, NDArray[Any]], families: Sequence[str]) -> pm.Model:
    """The posterior density of `z`, given the arrays from `model_data`."""
    with pm.Model(check_bounds=False) as model:
        d = {name: pm.Data(name, array) for name, array in data.items()}
        coordinates = Coordinates(*(d[name] for name in Coordinates._fields))
        z = pm.Flat("z", shape=d["basis"].shape[1] + d["spread"].shape[0])
        population, effects, log_jacobian = to_parameters(z, coordinates, pt)
        pm.Potential("jacobian", log_jacobian)

        for family in families:
            prior = getattr(pm, family).dist(**{name: d[f"{family}_{name}"] for name in FAMILIES[family]})
            pm.Potential(f"{family}_priors", pm.logp(prior, population[d[f"{family}_parameters"]]))
        pm.Potential("effects", pm.logp(pm.Normal.dist(0, population[d["spread"]]), effects))

        weights = population[: d["fixed"].shape[1]]
        gaps = population[d["fixed"].shape[1] + d["level"].shape[0] :]
        eta = log_odds(weights, effects, d["fixed"], d["level"], d["value"]) - cutpoints(gaps, pt)[d["cut"]]
        pm.Potential("answers", d["above"] * eta - d["total"] * pt.softplus(eta))
        pm.Potential("middle_ratings", d["between"] * pt.log1mexp(-gaps))
    return model
