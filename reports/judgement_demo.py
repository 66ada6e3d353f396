"""The judgements half of `seqbayes demo`."""

from pathlib import Path
from typing import Any

import xarray as xr

from ..data.stimuli import REBER_ALLEN
from ..inference.judgements import fit_judgements
from ..models.judgement_simulation import simulate_judgements
from .fitting import reported


def demo_judgements(
    out: str | Path, *, participants: int = 30, seed: int = 0, **options: Any
) -> tuple[xr.DataTree, dict[str, float]]:
    """Simulate judgements of Reber & Allen's strings, then fit and report them in `out`.

    Returns the fit and the true population values. `options`, such as `overwrite`, go to `fit_judgements`.
    """
    judgements = simulate_judgements(REBER_ALLEN, REBER_ALLEN, participants, seed=seed)
    fit = reported(fit_judgements)(judgements, REBER_ALLEN, out=out, seed=seed, **options)
    return fit, judgements.attrs["truth"]
