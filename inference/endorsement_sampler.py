"""NUTS for the endorsement model, with a checkpoint after each chain."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import batched
from threading import Lock
from typing import Any

import loky
import numpy as np
import nutpie
import pytensor
import xarray as xr
from numpy.typing import NDArray
from nutpie.compiled_pyfunc import from_pyfunc

from ..data.errors import InputError
from ..data.limits import check_limit
from ..data.priors import draw_priors
from ..models.endorsement import Floats
from ..models.endorsement_pymc import (
    endorsement_model,
    model_data,
    prior_families,
    to_parameters,
)
from .claim import Run
from .endorsement_fit import Problem
from .whitening import whiten

_STATISTICS = ("diverging", "n_steps", "depth", "step_size", "energy", "mean_tree_accept")
_MAX_VALUES = 100_000_000
_compiled: dict[tuple[str, ...], Any] = {}
_compiling = Lock()  # a cluster's worker may run several fits at once


@dataclass(frozen=True)
class Sampling:
    """How long to sample, and from which seed."""

    chains: int
    draws: int
    warmup: int
    target_accept: float
    seed: int

    def __post_init__(self) -> None:
        if not (1 <= self.chains <= 64 and min(self.draws, self.warmup) >= 10 and 0 < self.target_accept < 1):
            raise InputError(
                "use 1 to 64 chains, 10 or more draws and warmup, and a target_accept inside 0 to 1"
            )
        if self.seed < 0:
            raise InputError("the seed cannot be negative")


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays whose first two axes are chain and draw, and draws from the prior."""

    named: Mapping[str, Floats]
    population: Floats
    effects: Floats
    statistics: xr.Dataset
    prior: Mapping[str, Floats]


def sample(problem: Problem, sampling: Sampling, run: Run, stage: str, threads: int | None = None) -> Draws:
    """Draw from the posterior. Each chain has its own seed, so neither cores nor resuming changes a draw."""
    model, counts, priors, fixed = problem.model, problem.counts, problem.priors, problem.fixed
    values = sampling.chains * sampling.draws * (len(model.parameters) + len(model.term))
    check_limit(values, _MAX_VALUES, "values (chains x draws x parameters)", "the posterior")
    prior = draw_priors(priors, 4000, np.random.default_rng(sampling.seed))
    coordinates = whiten(model, counts, priors, prior, fixed)
    size = coordinates.basis.shape[1] + len(coordinates.spread)
    chains = [run.restore(f"{stage}-{chain}") or {} for chain in range(sampling.chains)]
    waiting = [chain for chain, stored in enumerate(chains) if not stored]
    if waiting:
        with _compiling:
            density = log_density(model_data(model, counts, priors, coordinates), prior_families(priors))
            density(np.zeros(size))  # compiles now, before the threads start
        target = from_pyfunc(
            size,
            lambda: density,
            lambda *_: lambda z: {"z": z.copy()},
            [np.dtype(float)],
            [(size,)],
            ["z"],
            make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
        )
    start = partial(
        nutpie.sample,
        chains=1,
        draws=sampling.draws,
        tune=sampling.warmup,
        target_accept=sampling.target_accept,
        save_warmup=False,
        progress_bar=False,
        blocking=False,  # the blocking call would take Ctrl-C for the end of a chain
    )
    seeds = np.random.SeedSequence(sampling.seed).generate_state(sampling.chains).tolist()
    for batch in batched(waiting, threads or loky.cpu_count()):
        with ExitStack() as unfinished:
            running = {chain: start(target, seed=seeds[chain]) for chain in batch}
            for sampler in running.values():
                unfinished.callback(sampler.cancel)
            for chain, sampler in running.items():
                trace = sampler.wait()
                chains[chain] = {name: trace["sample_stats"][name].values[0] for name in _STATISTICS}
                chains[chain]["z"] = trace["posterior"]["z"].values[0]
                run.checkpoint(f"{stage}-{chain}", chains[chain])
            unfinished.pop_all()
    population, effects, _ = zip(*(to_parameters(chain["z"], coordinates) for chain in chains), strict=True)
    named = dict(zip(model.parameters, np.moveaxis(np.stack(population), -1, 0), strict=True))
    statistics = xr.Dataset(
        {name: (("chain", "draw"), np.stack([chain[name] for chain in chains])) for name in _STATISTICS},
        {"chain": range(sampling.chains), "draw": range(sampling.draws)},
    )
    return Draws(named, np.stack(population), np.stack(effects), statistics, prior)


def log_density(
    data: Mapping[str, NDArray[Any]], families: tuple[str, ...]
) -> Callable[[Floats], tuple[float, Floats]]:
    """The PyMC model's log density and gradient.

    `nutpie.compile_pymc_model` would fix the number of parameters and compile afresh for each of the
    theories. This function is compiled once for all sizes, and PyTensor keeps it on disk.
    """
    if families not in _compiled:
        model = endorsement_model(data, families)
        logp = model.logp()
        outputs = [logp, pytensor.grad(logp, model.value_vars[0])]
        _compiled[families] = model.compile_fn(outputs, inputs=model.value_vars, point_fn=False, mode="NUMBA")
        _compiled[families].vm.jit_fn.targetoptions["nogil"] = True  # lets chains run side by side
    function = _compiled[families].vm.jit_fn
    arrays = [data[variable.name] for variable in _compiled[families].get_shared()]

    def density(z: Floats) -> tuple[float, Floats]:
        logp, gradient = function(z, *arrays)
        return float(logp), gradient

    return density
