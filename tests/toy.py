"""An experiment on a normal mean, whose posterior, recovery and power are known exactly."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.stats import norm

from seqbayes.inference.fit import make_fit

DRAWS = ("chain", "draw")


@dataclass(frozen=True)
class NormalMean:
    """mu ~ Normal(centre, 1), seen in `trials` draws of SD 1. `idle` has the same prior and no data."""

    trials: int = 9
    centre: float = 0
    width: float = 1  # times the right posterior SD
    shift: float = 0  # in posterior SDs
    fails_above: float = np.inf
    stuck: bool = False

    description = "A normal mean."

    @property
    def identity(self):
        return self

    @property
    def ranges(self):
        return {"mu": (-np.inf, np.inf), "idle": (0, np.inf)}

    def draw(self, count, rng, stated=None):
        truth = {name: rng.normal(self.centre, 1, count) for name in self.ranges}
        truth |= {name: np.full(count, value) for name, value in (stated or {}).items()}
        return truth, truth["mu"][0]

    def simulate(self, study, rng):
        return rng.normal(study, 1, self.trials)

    def fit(self, data, seed, comparable=False):
        if data.mean() > self.fails_above:
            raise ArithmeticError("<too large>")
        rng, sd = np.random.default_rng(seed), (1 + self.trials) ** -0.5
        mu = rng.normal((self.centre + data.sum()) * sd**2 + self.shift * sd, self.width * sd, (2, 400))
        mu[0] += self.stuck
        posterior = {"mu": (DRAWS, mu), "idle": (DRAWS, rng.normal(self.centre, 1, mu.shape))}
        groups = {
            "posterior": xr.Dataset(posterior),
            "sample_stats": xr.Dataset({"diverging": (DRAWS, np.zeros(mu.shape, bool))}),
        }
        if comparable:
            groups["log_likelihood"] = xr.Dataset({"y": ((*DRAWS, "obs"), norm.logpdf(data, mu[..., None]))})
            groups["observed_data"] = xr.Dataset({"y": ("obs", data)})
        return make_fit(groups, kind="observations", settings={})
