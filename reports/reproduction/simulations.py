"""Our own claims: simulated studies give back their parameters, and the fits predict their data."""

from pathlib import Path

import pandas as pd
import xarray as xr

from ...data.stimuli import REBER_ALLEN
from ...inference.experiment import Experiment
from ...inference.jobs import Plan
from ...inference.judgement_experiment import judgement_experiment
from ...inference.judgements import fit_judgements
from ...inference.response_experiment import ResponseExperiment, response_plan
from ...inference.response_simulation import simulate_responses
from ...inference.responses import fit_responses
from ...inference.summary import summary
from ...models.judgement_simulation import simulate_judgements
from .. import judgements, responses
from ..common import convergence
from ..demo import against_truth
from ..page import Block, Section, Table
from ..planning import recover
from ..recovery import recovery_sections
from .claims import Chapter
from .stages import Scale, fitted

CONFUSED = {"kappa": 1.0, "false_positive": 0.05, "false_negative": 0.05, "eta_noise": 0.2}  # module 3
CONFUSED |= {"eta_rand": 0.1, "eta_trans": 0.1, "error_cost": 1.0}


def verdict_blocks(fit: xr.DataTree) -> list[Block]:
    return list(convergence(fit, summary(fit)).blocks[:1])


def _one_fit(fit: xr.DataTree, truth: pd.DataFrame, opening: str, checks: Section) -> list[Block]:
    shown = truth.reset_index().set_axis(["Parameter", "Mean", "2.5%", "97.5%", "Truth", "Note"], axis=1)
    return [opening, *verdict_blocks(fit), Table(shown, "", list(shown["Note"] != "")), *checks.blocks]


def chapter(folder: Path, scale: Scale) -> Chapter:
    trials = simulate_responses(trials=scale.trials, set=CONFUSED)
    observer = fitted(folder / "observer", fit_responses, trials, "cho-lewis")
    answers = simulate_judgements(REBER_ALLEN, REBER_ALLEN, 30)
    endorsement = fitted(folder / "endorsement", fit_judgements, answers, REBER_ALLEN)
    fits = {
        "noise rates and memory confusion": _one_fit(
            observer,
            against_truth(CONFUSED, observer),
            f"One simulated observer with the noisy memory of the paper's module 3, on {scale.trials:,} "
            "trials.",
            responses.predictive_checks(observer),
        ),
        "S-measure weights": _one_fit(
            endorsement,
            against_truth(answers.attrs["truth"], endorsement),
            "Thirty simulated participants judge Reber & Allen's strings.",
            judgements.predictive_checks(endorsement),
        ),
    }
    experiments: tuple[Experiment, Experiment] = (
        ResponseExperiment.of(response_plan(trials=scale.trials).model()),
        judgement_experiment(),
    )
    sections = []
    for number, (title, experiment) in enumerate(zip(fits, experiments, strict=True)):
        plan = Plan(scale.replicates, workers=1 if scale.quick else None, out=folder / f"recovery-{number}")
        parts = recovery_sections(recover(experiment, plan), experiment.description)
        sections.append(
            Section(f"Ours: {title}", [*(b for part in parts for b in part.blocks), *fits[title]])
        )
    return Chapter(sections)
