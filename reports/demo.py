"""Both models from end to end, on simulated data."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import xarray as xr

from ..inference.response_simulation import simulate_responses
from ..inference.responses import fit_responses
from ..inference.store import ALWAYS_WRITTEN, REPORT, refuse_to_replace
from ..inference.summary import cautions, summary
from .fitting import reported
from .judgement_demo import demo_judgements

logger = logging.getLogger("seqbayes")

OBSERVER = {"kappa": 1.5, "eta_noise": 0.15, "error_cost": 1.0, "false_negative": 0.05}


def against_truth(truth: Mapping[str, float], fit: xr.DataTree) -> pd.DataFrame:
    rows = summary(fit).set_index("parameter").loc[[name for name in truth if name in fit["posterior"]]]
    return rows[["mean", "lower_95", "upper_95"]].assign(truth=pd.Series(truth), note=cautions(rows))


def demo(out: str | Path = "demo", *, seed: int = 0, overwrite: bool = False) -> pd.DataFrame:
    """Write a fit's folder for each model under `out`, and return the estimates beside the true values."""
    responses, judgements = Path(out, "responses"), Path(out, "judgements")
    if not overwrite and (judgements / REPORT).exists():
        refuse_to_replace(judgements, ALWAYS_WRITTEN)
    logger.info("Responses: one simulated observer in Cho & Lewis's task.")
    trials = simulate_responses("cho-lewis", trials=2000, set=OBSERVER, seed=seed)
    observer = reported(fit_responses)(trials, "cho-lewis", out=responses, seed=seed, overwrite=overwrite)
    logger.info("\nJudgements: simulated participants on Reber & Allen's strings.")
    endorsement, truth = demo_judgements(judgements, seed=seed, overwrite=overwrite)
    table = pd.concat([against_truth(OBSERVER, observer), against_truth(truth, endorsement)])
    logger.info(
        "\n%s\n\nOpen %s and %s.", table.round(2).to_string(), responses / REPORT, judgements / REPORT
    )
    return table.reset_index()
