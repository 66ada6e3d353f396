"""Fit a pooled model, by NUTS or by its Laplace approximation, and label the draws for ArviZ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
import xarray as xr

from ..data.errors import InputError
from ..data.progress import progress_bar
from ..models.hierarchy import Hierarchy, Units, unit_values
from ..models.parameters import Link
from ..models.units import Likelihood
from . import approximation
from .claim import Run
from .diagnostics import ess_and_r_hat
from .laplace import Position, Problem, Quadratic, sites_at
from .modes import Start, approximate, recentred
from .nuts import FEW, ROUND, Schedule, sample
from .ridge import StepMoments, find_ridge
from .sensitivity import log_prior_group

METHODS = ("nuts", "laplace")
PILOTS, SETTLED = 6, 3  # at most; they stop at one that stays within this many SDs of its coordinates' centre
PILOT = Schedule(chains=2, warmup=50, draws=30, target_accept=0.8, adaptive=False)

type _Coefficients = tuple[np.ndarray, np.ndarray, np.ndarray]  # population, spreads and personal


@dataclass(frozen=True)
class Draws:
    """[chain, draw, ...] on the unbounded scale."""

    population: np.ndarray
    spreads: np.ndarray
    personal: np.ndarray  # [chain, draw, participant, coefficient]
    statistics: dict[str, np.ndarray]
    notes: tuple[str, ...] = ()
    pareto_k: float | None = None

    def thinned(self, most: int) -> np.ndarray:
        """Indices of evenly spaced draws, at most `most` over all chains."""
        chains, draws = self.population.shape[:2]
        return np.arange(0, draws, -(-draws // max(most // chains, 1)))


@partial(jax.jit, static_argnums=0)
def _placed(hierarchy: Hierarchy, problem: Problem, positions: Position) -> tuple[jax.Array, ...]:
    sites = jax.lax.map(lambda position: sites_at(hierarchy, problem, position)[0], positions)
    return sites["population"], sites["spreads"], hierarchy.personal(**sites)


def _coefficients(hierarchy: Hierarchy, problem: Problem, positions: Position) -> _Coefficients:
    rounds = [
        np.split(np.concatenate(block), block.shape[0] * block.shape[1] // ROUND) for block in positions
    ]
    parts = [_placed(hierarchy, problem, Position(*blocks)) for blocks in zip(*rounds, strict=True)]
    leading = positions.shared.shape[:2]
    population, spreads, personal = (
        np.concatenate(part).reshape(*leading, *part[0].shape[1:]) for part in zip(*parts, strict=True)
    )
    return population, spreads, personal


def _mixed(schedule: Schedule, population: np.ndarray, spreads: np.ndarray, personal: np.ndarray) -> bool:
    """Whether the draws are enough, and the chains agree on everyone's values."""
    shared = np.concatenate([population, spreads], axis=-1)
    every = np.concatenate([shared, personal.reshape(*personal.shape[:2], -1)], axis=-1)
    ess, r_hat = ess_and_r_hat(np.moveaxis(every, -1, 0))
    count, chance = shared.shape[-1], 0.02 * (personal.shape[2] > FEW)  # hundreds of values stray further
    agree = r_hat[:count].max() <= schedule.r_hat and r_hat.max() <= schedule.r_hat + chance
    return bool(agree and ess[:count].min() >= schedule.ess)


def _piloted(
    hierarchy: Hierarchy, problem: Problem, start: Start, threads: int | None, seed: int, run: Run
) -> tuple[Problem, Start]:
    """Move the coordinates from the mode to where short runs find the posterior's bulk."""
    for pilot in range(PILOTS):
        with progress_bar(f"Pilot run {pilot + 1}") as progress:
            positions, *_ = sample(
                hierarchy,
                problem,
                start,
                replace(PILOT, threads=threads),
                seed,
                run,
                progress,
                f"pilot-{pilot}",
            )
        means = [part.mean(axis=(0, 1), dtype=float) for part in _coefficients(hierarchy, problem, positions)]
        steps = problem.ridge and problem.ridge.steps
        problem = _problem(hierarchy, *problem[:2], steps, recentred(hierarchy, problem, *means))
        start = start._replace(
            mean=start.mean._replace(shared=np.concatenate([0 * means[0], means[1]])[None])
        )
        if pilot and np.abs(positions.shared.mean(axis=(0, 1, 2))[: len(means[0])]).max() < SETTLED:
            break
    return problem, start


def _problem(
    hierarchy: Hierarchy,
    units: Units,
    likelihood: Likelihood,
    steps: StepMoments | None,
    quadratic: Quadratic,
) -> Problem:
    ridge = find_ridge(hierarchy, units, steps, quadratic.personal)
    return jax.device_put(Problem(units, likelihood, quadratic, ridge))


def _by_nuts(
    hierarchy: Hierarchy, problem: Problem, start: Start, schedule: Schedule, seed: int, run: Run
) -> Draws:
    if problem.ridge is not None and hierarchy.varying:
        problem, start = _piloted(hierarchy, problem, start, schedule.threads, seed, run)
    coefficients: Callable[[Position], _Coefficients] = partial(_coefficients, hierarchy, problem)

    def enough(positions: Position) -> bool:
        return not schedule.adaptive or _mixed(schedule, *coefficients(positions))

    with progress_bar("Sampling") as progress:
        positions, statistics, retries = sample(
            hierarchy, problem, start, schedule, seed, run, progress, "chains", enough
        )
    times = "once" if retries == 1 else f"{retries} times"
    notes = [f"After a divergence the draws were discarded and taken again with shorter steps, {times}."]
    statistics |= {"diverging": statistics["diverging"] > 0, "n_steps": statistics["n_steps"].astype(int)}
    return Draws(*coefficients(positions), statistics, tuple(notes if retries else ()))


def _by_laplace(hierarchy: Hierarchy, problem: Problem, start: Start, seed: int) -> Draws:
    problem = approximation.best_centre(hierarchy, problem, start)
    positions, lp, pareto_k = approximation.draw(hierarchy, problem, start, seed)
    return Draws(*_coefficients(hierarchy, problem, positions), {"lp": lp}, pareto_k=pareto_k)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"--method is {' or '.join(METHODS)}, not {method!r}.")


def fit_pooled(
    hierarchy: Hierarchy,
    units: Units,
    likelihood: Likelihood,
    method: str,
    schedule: Schedule,
    seed: int,
    run: Run,
    steps: StepMoments | None = None,
) -> Draws:
    if stored := run.restore("laplace"):
        parts = list(stored.values())
    else:
        with progress_bar("Finding the mode") as progress:
            parts = jax.tree.leaves(
                approximate(hierarchy, units, likelihood, steps, schedule.starts, progress)
            )
        run.checkpoint("laplace", {str(index): part for index, part in enumerate(parts)})
    problem = _problem(hierarchy, units, likelihood, steps, Quadratic(*parts[:-5]))
    start = Start(Position(*parts[-5:-3]), Position(*parts[-3:-1]), parts[-1])
    if method == "laplace":
        return _by_laplace(hierarchy, problem, start, seed)
    return _by_nuts(hierarchy, problem, start, schedule, seed, run)


def dataset(
    variables: dict[str, np.ndarray], extra: str | None = None, **coords: Sequence | np.ndarray
) -> xr.Dataset:
    """[chain, draw] arrays, and [chain, draw, extra] ones."""
    dims = ("chain", "draw", extra)
    result = xr.Dataset({name: (dims[: values.ndim], values) for name, values in variables.items()})
    coords = {"chain": range(result.sizes["chain"]), "draw": range(result.sizes["draw"])} | coords
    return result.assign_coords(
        {dim: np.array(labels) for dim, labels in coords.items() if dim in result.dims}
    )


def population_values(
    hierarchy: Hierarchy, population: np.ndarray, spreads: np.ndarray
) -> dict[str, np.ndarray]:
    """Natural values. A formula's term also gets the difference that one unit of it makes on that scale."""
    parameters, free = (*hierarchy.coefficients, *hierarchy.spreads), len(hierarchy.free)
    natural = np.asarray(Link.of(parameters).natural(np.concatenate([population, spreads], axis=-1)), float)
    named = {parameter.name: natural[..., index] for index, parameter in enumerate(parameters)}
    for index, owner in enumerate(hierarchy.owner[free:], free):
        moved = Link.of([hierarchy.free[owner]]).natural(population[..., [owner]] + population[..., [index]])
        named[f"{parameters[index].name}_difference"] = np.asarray(moved[..., 0]) - natural[..., owner]
    return named


def personal_values(hierarchy: Hierarchy, units: Units, personal: np.ndarray) -> dict[str, np.ndarray]:
    """Each participant's natural values, averaged over their conditions, and their own slopes."""
    membership = np.eye(hierarchy.participants, dtype="f4")[units.participant]
    values = unit_values(hierarchy, personal, units)
    average, named = membership / membership.sum(axis=0), {}
    for index in sorted(hierarchy.varying):
        name = hierarchy.coefficients[index].name
        named[f"{name}_participant"] = (
            np.asarray(values[name]) @ average if name in values else personal[..., index]
        )
    return named


def posterior_of(hierarchy: Hierarchy, units: Units, draws: Draws, participants: Sequence[str]) -> xr.Dataset:
    named = population_values(hierarchy, draws.population, draws.spreads)
    if hierarchy.varying:
        named |= personal_values(hierarchy, units, draws.personal)
    return dataset(named, "participant", participant=participants)


def parameter_groups(
    hierarchy: Hierarchy, units: Units, draws: Draws, participants: Sequence[str], seed: int
) -> dict[str, xr.Dataset]:
    """`posterior`, `prior`, `log_prior` and `sample_stats`."""
    posterior = posterior_of(hierarchy, units, draws, participants)
    priors = {each.name: each.prior for each in (*hierarchy.coefficients, *hierarchy.spreads)}
    prior = hierarchy.draw((1, 2000), np.random.default_rng(seed), people=0)[:2]
    return {
        "posterior": posterior,
        "prior": dataset(population_values(hierarchy, *prior)),
        "log_prior": log_prior_group(priors, posterior),
        "sample_stats": dataset(draws.statistics),
    }
