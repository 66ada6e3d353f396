"""NUTS in short, seeded, checkpointed rounds, with one thread a core.

The chains share what they learn in warm-up: after each window their draws and gradients are pooled
into one linear map for each block of coordinates (Seyboldt, Carlson & Carpenter's Fisher adaptation).
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import loky
import numpy as np
from blackjax.mcmc import nuts
from blackjax.mcmc.hmc import HMCState
from jax import Array

from ..data.errors import InputError
from ..models.hierarchy import Hierarchy
from .claim import Run
from .jumps import HOPS, TRIES, jump, propose, slow_archive
from .laplace import Position, Problem, log_posterior
from .modes import Start
from .summary import MAX_R_HAT, MIN_ESS

ROUND = 10  # iterations between looks at the step size, the progress bar and Ctrl-C
CHECKPOINT = 5  # rounds
WINDOWS = (0.15, 0.35, 0.7)  # shares of the warm-up after which the map is renewed
MAX_DOUBLINGS = 8
STIFFEST = 4.5  # the SD of a widened direction's gradient; more would shorten every step
EXTENSIONS = 28  # at most, of a quarter of the draws each
RETRIES, SHORTER = 3, 0.65  # after a divergence, the draws start again with steps this much shorter
FEW = 10  # participants, up to whom the posterior is far from normal, and gradients are cheap
STATISTICS = ("diverging", "acceptance_rate", "n_steps", "energy", "lp", "step_size")


@dataclass(frozen=True)
class Schedule:
    chains: int = 4
    warmup: int = 400
    draws: int = 500
    target_accept: float = 0.9
    adaptive: bool = True  # draw more until the chains agree, and take shorter steps after divergences
    ess: float = 1.1 * MIN_ESS  # with this R-hat, what agreeing means
    r_hat: float = MAX_R_HAT - 0.001
    starts: int = 1  # of the search for modes
    jumps: int = 0  # tries after each iteration
    threads: int | None = None  # by default one a core

    @classmethod
    def of(
        cls,
        hierarchy: Hierarchy,
        chains: int = 4,
        warmup: int | None = None,
        draws: int | None = None,
        target_accept: float | None = None,
    ) -> "Schedule":
        """The user's settings over the defaults. A number of draws that they ask for is kept to."""
        default = cls(warmup=200, target_accept=0.8)
        if hierarchy.participants <= FEW:  # only in milliseconds do steps and kappa trade off in bumps
            default = cls(jumps=TRIES * any(each.name == "step_ms" for each in hierarchy.free))
        given = {"warmup": warmup, "draws": draws, "target_accept": target_accept}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(default, chains=chains, adaptive=draws is None, **chosen)

    def __post_init__(self) -> None:
        if not (1 <= self.chains <= 32 and 50 <= self.warmup <= 20_000 and ROUND <= self.draws <= 20_000):
            raise InputError("Use 1 to 32 chains, 50 to 20,000 warm-up steps and 10 to 20,000 draws.")
        if not 0.5 <= self.target_accept < 1:
            raise InputError("--target-accept must be at least 0.5 and less than 1.")


class Chains(NamedTuple):
    """All that is needed to go on. The history holds [chain, iteration, ...] since it was last cleared."""

    rounds: np.ndarray  # done so far; seeds the next
    retries: np.ndarray
    step_size: np.ndarray
    factor: Position  # [block, n, n]; coordinates are factor @ the sampler's own
    state: HMCState  # [chain, ...] in the coordinates
    positions: Position
    gradients: Position
    statistics: np.ndarray


@partial(jax.jit, static_argnums=0)
def _iterate(
    hierarchy: Hierarchy,
    problem: Problem,
    factor: Position,
    step_size: Array,
    state: HMCState,
    seed: Array,
    proposals: Array,
) -> tuple[HMCState, Array]:
    """One iteration of one chain, from the origin of its whitened frame.

    There is one call an iteration because XLA holds memory for every gradient until a call returns.
    """

    def moved(offset: Position) -> Position:
        return jax.tree.map(
            lambda at, f, v: at + (f * v[:, None]).sum(axis=-1), state.position, factor, offset
        )

    def log_density(offset: Position) -> Array:
        return log_posterior(hierarchy, problem, moved(offset))

    origin = state._replace(position=jax.tree.map(jnp.zeros_like, state.position))
    metric = jnp.ones(sum(block.size for block in state.position))
    key, jumping = jax.random.split(jax.random.wrap_key_data(seed, impl="threefry2x32"))
    new, info = nuts.build_kernel()(key, origin, log_density, step_size, metric, MAX_DOUBLINGS)
    if len(proposals):
        new = jump(log_density, new, proposals, jumping)
    figures = (info.is_divergent, info.acceptance_rate, info.num_integration_steps, info.energy)
    return new._replace(position=moved(new.position)), jnp.array([*figures, new.logdensity, step_size])


def _fisher_factor(positions: np.ndarray, gradients: np.ndarray, widen: tuple[float, float]) -> np.ndarray:
    """A root of the geometric mean of Cov(x) and Cov(gradient)'s inverse, from [draw, block, n] values.

    The two differ along directions that are not normal. Where their ratio passes `widen[0]`, its power
    `widen[1]` leans to Cov(x): among hundreds of coordinates a few stiff ones hardly shorten the step,
    while one slow one holds up the whole fit.
    """

    def covariance(values: np.ndarray) -> np.ndarray:
        values = (values - values.mean(axis=0)).transpose(1, 0, 2).astype(float)
        prior = 2 + values.shape[-1] / 4  # draws' worth of trust in the map so far
        return (values.mT @ values + prior * np.eye(values.shape[-1])) / (values.shape[1] + prior)

    values, vectors = np.linalg.eigh(covariance(gradients))
    root = vectors * values[:, None] ** 0.5 @ vectors.mT
    values, vectors = np.linalg.eigh(root @ covariance(positions) @ root)
    stretch = np.maximum(values**0.25, (values > widen[0]) * np.minimum(values ** widen[1], STIFFEST))
    return np.linalg.solve(root, vectors * stretch[:, None] @ vectors.mT)


def _remap(chains: Chains) -> Chains:
    """Renew the map from the later part of the history."""
    since = chains.statistics.shape[1] // 5
    factors, gradients = [], []
    widened = ((1, 0.6), (4, 0.42)) if chains.factor.personal.size else ((1, 0.25),) * 2
    for factor, positions, history, latest, widen in zip(
        chains.factor, chains.positions, chains.gradients, chains.state.logdensity_grad, widened, strict=True
    ):
        draws, slopes = (np.concatenate(part[:, since:]) for part in (positions, history))
        change = _fisher_factor(np.matvec(np.linalg.inv(factor), draws), slopes, widen)
        factors.append((factor @ change).astype("f4"))
        gradients.append(np.vecmat(latest, change).astype("f4"))
    state = chains.state._replace(logdensity_grad=Position(*gradients))
    return _cleared(chains._replace(factor=Position(*factors), state=state))


def _proposer(chains: Chains, schedule: Schedule, modes: np.ndarray) -> Callable[..., np.ndarray]:
    whitening = np.linalg.inv(chains.factor.shared[0]).T
    archive = slow_archive(np.concatenate(chains.positions.shared[:, :, 0]) @ whitening)
    return partial(propose, archive, schedule.jumps, modes @ whitening, HOPS * (schedule.starts > 1))


def _cleared(chains: Chains) -> Chains:
    positions, gradients, statistics = jax.tree.map(lambda history: history[:, :0], chains[-3:])
    return chains._replace(positions=positions, gradients=gradients, statistics=statistics)


def _stacked(trees: Iterable[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def _start(start: Start, count: int, seed: int) -> Chains:
    """Scattered around each mode in turn. A density of -inf makes the first step a sure move."""
    rng, (mean, sd, modes) = np.random.default_rng(seed), start
    position = jax.tree.map(
        lambda m, s: (m + s * rng.uniform(-1, 1, (count, *m.shape))).astype("f4"), mean, sd
    )
    position.shared[:, 0] += modes[np.arange(count) % len(modes)]
    factor = jax.tree.map(lambda s: (s[..., None] * np.eye(s.shape[-1])).astype("f4"), sd)
    state = HMCState(position, np.full(count, -1e30, "f4"), jax.tree.map(np.zeros_like, position))
    empty = jax.tree.map(lambda block: block[:, None][:, :0], position)
    return Chains(
        np.array(0),
        np.array(0),
        np.array(0.1),
        factor,
        state,
        empty,
        empty,
        np.zeros((count, 0, len(STATISTICS)), "f4"),
    )


def sample(
    hierarchy: Hierarchy,
    problem: Problem,
    start: Start,
    schedule: Schedule,
    seed: int,
    run: Run,
    progress: Callable[[float], None],
    name: str,
    enough: Callable[[Position], bool] = lambda _: True,
) -> tuple[Position, dict[str, np.ndarray], int]:
    """[chain, draw, ...] positions and statistics, and the number of retries.

    Sampling goes on, within a limit, until `enough`.
    """
    chains = _start(start, schedule.chains, seed)
    if stored := run.restore(name):
        chains = jax.tree.unflatten(jax.tree.structure(chains), list(stored.values()))
    warmup, draws = -(-schedule.warmup // ROUND), -(-schedule.draws // ROUND)
    windows = [round(share * warmup) for share in WINDOWS]

    def one_round(chain: int) -> tuple[HMCState, np.ndarray]:
        state, history = jax.tree.map(lambda part: part[chain], chains.state), []
        fixed = jax.device_put((problem, chains.factor, np.float32(chains.step_size)))
        rng = np.random.default_rng([seed, int(chains.rounds), chain])
        for key in rng.integers(2**32, size=(ROUND, 2), dtype="u4"):
            state, statistics = compiled(*fixed, state, key, proposals(rng))
            history.append(jax.device_get((state, statistics)))
        return _stacked(history)

    def kept() -> int:
        return chains.statistics.shape[1] // ROUND if chains.rounds >= warmup else 0

    def diverged() -> bool:
        return bool(chains.statistics[..., STATISTICS.index("diverging")].any())

    def finished() -> bool:
        extra, left = divmod(kept() - draws, max(1, draws // 4))
        return extra >= 0 and not left and (extra >= EXTENSIONS or diverged() or enough(chains.positions))

    first = jax.tree.map(lambda part: part[0], chains.state)
    proposals = _proposer(chains, schedule, start.modes)
    example = np.float32(1), first, np.zeros(2, "u4"), proposals(np.random.default_rng(0))
    compiled = _iterate.lower(hierarchy, problem, chains.factor, *example).compile()
    with ThreadPoolExecutor(min(schedule.chains, schedule.threads or loky.cpu_count())) as pool:
        while not finished():
            proposals = _proposer(chains, schedule, start.modes)
            states, statistics = _stacked(pool.map(one_round, range(schedule.chains)))
            done = int(chains.rounds) + 1
            gradients = states.logdensity_grad if done <= warmup else chains.gradients
            history = jax.tree.map(
                lambda *parts: np.concatenate(parts, 1), chains[-3:], (states.position, gradients, statistics)
            )
            chains = Chains(
                np.array(done), *chains[1:4], jax.tree.map(lambda part: part[:, -1], states), *history
            )
            if done <= warmup:
                chains = chains._replace(step_size=_tuned(chains, schedule.target_accept))
                chains = _remap(chains) if done in windows else _cleared(chains) if done == warmup else chains
            elif schedule.adaptive and diverged() and chains.retries < RETRIES:
                shorter = chains._replace(retries=chains.retries + 1, step_size=SHORTER * chains.step_size)
                chains = _cleared(shorter)
            if done % CHECKPOINT == 0 or kept() == draws:
                run.checkpoint(name, {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(chains))})
            progress(min((min(done, warmup) + kept()) / (warmup + draws), 0.99))
    named = dict(zip(STATISTICS, np.moveaxis(chains.statistics, -1, 0), strict=True))
    return chains.positions, named, int(chains.retries)


def _tuned(chains: Chains, target: float) -> np.ndarray:
    """Robbins-Monro on the log step size, in which the log rejection rate has a slope of about two."""
    rejected = 1 - chains.statistics[:, -ROUND:, STATISTICS.index("acceptance_rate")].mean()
    error = np.clip(np.log((1 - target) / (rejected + 1e-4)) / 2, -1, 0.7)
    return np.minimum(chains.step_size * np.exp(error / (chains.statistics.shape[1] / ROUND) ** 0.7), 1.0)
