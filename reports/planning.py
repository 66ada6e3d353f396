"""The public `recover_*` and `power_*`: run the replicates, then write their tables and report.

Each imports only its own model's libraries.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.export import write_csv
from ..data.grammar_files import GrammarSource
from ..data.labels import split_items
from ..data.stimuli import Strings
from ..inference.experiment import Experiment
from ..inference.jobs import Plan, saved_jobs
from ..inference.power import MAX_DESIGNS, Goals, Sizes, power_of, power_tasks, sizes_of
from ..inference.recovery import Recovery, confusion, contest_tasks, contests_of, recovery_of, recovery_task
from ..inference.store import REPORT, FitOrFolder
from .figures import style
from .page import Paragraph, Section, write_page
from .power import power_sections
from .recovery import confusion_sections, recovery_sections

if TYPE_CHECKING:
    from ..agents.policy import Policy

logger = logging.getLogger("seqbayes")

# Any of these in a folder belongs to an earlier run.
_FILES = ("recovery.csv", "tradeoffs.csv", "model_recovery.csv", "power.csv", "replicates.csv", REPORT)


def _publish(plan: Plan, title: str, sections: Sequence[Section], **tables: pd.DataFrame) -> pd.DataFrame:
    """Log the conclusions, write the folder, and return the first table."""
    for block in sections[0].blocks:
        if isinstance(block, Paragraph):
            logger.log(
                logging.INFO if block.tone == "good" else logging.WARNING, "%s %s", block.lead, block.text
            )
    if plan.out is not None:
        for name, table in tables.items():
            write_csv(table, Path(plan.out, f"{name}.csv"))
        for name in {*_FILES} - {f"{name}.csv" for name in tables}:
            Path(plan.out, name).unlink(missing_ok=True)
        subtitle = (
            f"{plan.replicates:,} replicates{' of each' * ('recovery' not in tables)} · seed {plan.seed}"
        )
        logger.info("Wrote %s", write_page(Path(plan.out, REPORT), title, subtitle, sections))
    return next(iter(tables.values()))


@style()
def recover(experiment: Experiment, plan: Plan) -> Recovery:
    with saved_jobs(plan, ("recovery", experiment.identity), _FILES) as run:
        logger.info("%s", experiment.description)
        found = recovery_of(experiment, run([recovery_task(experiment)])[0])
        sections = recovery_sections(found, experiment.description)
        tables = {"recovery": found.table, "replicates": found.replicates, "tradeoffs": found.tradeoffs}
        _publish(plan, "Parameter recovery", sections, **tables)
        return found


@style()
def recover_theories(theories: Mapping[str, Experiment], plan: Plan) -> pd.DataFrame:
    with saved_jobs(plan, [(name, theory.identity) for name, theory in theories.items()], _FILES) as run:
        contests = contests_of(list(theories), run(contest_tasks(theories)))
        table = confusion(contests)
        design = next(iter(theories.values())).description.partition(" The model is")[0]
        sections = confusion_sections(table, contests, design)
        return _publish(plan, "Model recovery", sections, model_recovery=table, replicates=contests)


@style()
def _power(
    design: Callable[[int, int, Mapping[str, float]], Experiment],
    sizes: tuple[Sizes, Sizes],
    goals: Goals,
    stated: Mapping[str, float],
    known: Sequence[str] | str | None,
    plan: Plan,
) -> pd.DataFrame:
    grid = list(product(sizes_of(sizes[0], "--participants"), sizes_of(sizes[1], "--trials")))
    if len(grid) > MAX_DESIGNS:
        raise InputError(f"That makes {len(grid)} designs; the limit is {MAX_DESIGNS}.")
    for name in (names := {*split_items(known)}) - stated.keys():
        raise InputError(f"--known {name}: give its value too, with --set {name}=VALUE.")
    fixed, stated = ({k: v for k, v in stated.items() if (k in names) == side} for side in (True, False))
    experiments = {size: design(*size, fixed) for size in reversed(grid)}  # too large a one is refused first
    experiments = dict(reversed(experiments.items()))
    tasks, largest = power_tasks(experiments, goals, stated), experiments[grid[-1]]
    # The goals are not part of it, so another precision or null value reuses the fits.
    identity = [each.identity for each in experiments.values()], {**stated, **goals.effect}
    with saved_jobs(plan, identity, _FILES) as run:
        table, replicates = power_of(experiments, goals, run(tasks))
        values = largest.draw(1, np.random.default_rng(0), identity[1])[0]
        truth = {name: round(float(values[name][0]), 6) for name in largest.ranges}
        sections = power_sections(table, replicates, largest.description, truth)
        return _publish(plan, "Power", sections, power=table, replicates=replicates)


def recover_responses(
    grammar: GrammarSource | None = None,
    *,
    fit: FitOrFolder | None = None,
    participants: int | None = None,
    trials: int | None = None,
    rt_unit: str | None = None,
    record: str | None = None,
    deadline: float | None = None,
    policy: "Policy | str | Path | None" = None,
    model: str | None = None,
    formula: str | Sequence[str] | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
    method: str = "nuts",
    theories: bool = False,
    theory: str | Sequence[str] | None = None,
    replicates: int = 200,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Draw parameters from their priors, simulate with the full simulator and refit; a row a parameter.

    Args:
        grammar: With `participants` (1), `trials` (1,000 each), `rt_unit` (steps) and `deadline`, the design.
        fit: A fit whose design and model to take instead.
        record: In steps, the last thing that is recorded: "onset", "arrival" or "return" (the default).
        formula: As in `fit_responses`. If one names `group`, participants take turns to be in a and b.
        set: Values that are fixed, in the simulation and in the fit.
        prior: Priors, from which true values are drawn and with which they are fitted.
        theories: Model recovery instead: a row a theory, with how often `compare` picks it.
        theory: Its theories, of "observer", "threshold", "learned" and "regression".
        workers: Local processes; by default one a core.
        scheduler: The address of a Dask scheduler, to run there instead.
        out: The folder to write. Replicates are kept there as they finish, so the same call resumes.
    """
    from ..inference.response_experiment import ResponseExperiment, response_plan, response_theories

    plan = Plan(replicates, seed, workers, scheduler, out, overwrite)
    design = response_plan(
        grammar, fit=fit, participants=participants, trials=trials, rt_unit=rt_unit, record=record,
        deadline=deadline, policy=policy, model=model, formula=formula, set=set, prior=prior,
    )  # fmt: skip
    if theories or theory:
        return recover_theories(response_theories(design, theory, method), plan)
    return recover(ResponseExperiment.of(design.model(), method), plan).table


def recover_judgements(
    test: Strings | None = None,
    training: Strings | None = None,
    *,
    fit: FitOrFolder | None = None,
    participants: int | None = None,
    trials: int | None = None,
    ratings: int | None = None,
    between: str | None = None,
    separator: str | None = None,
    formula: str | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
    theories: bool = False,
    theory: str | Sequence[str] | None = None,
    replicates: int = 200,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """`recover_responses` for the endorsement model.

    The design is as in `simulate_judgements`: by default 30 participants and Reber & Allen's strings.
    `trials` takes that many test strings, evenly spaced through the list or repeated. The theories are
    those that `fit_judgements` ranks.
    """
    from ..inference.judgement_experiment import judgement_experiment, judgement_theories

    plan = Plan(replicates, seed, workers, scheduler, out, overwrite)
    if (theories or theory) and (formula or set or prior):
        raise InputError("Each theory has its own model, so leave out --formula, --set and --prior.")
    formula = "1" if theories or theory else formula
    experiment = judgement_experiment(
        test, training, fit=fit, participants=participants, trials=trials, ratings=ratings,
        between=between, separator=separator, formula=formula, set=set, prior=prior,
    )  # fmt: skip
    if theories or theory:
        return recover_theories(judgement_theories(experiment, theory), plan)
    return recover(experiment, plan).table


def power_responses(
    grammar: GrammarSource = "cho-lewis",
    *,
    participants: Sizes = 1,
    trials: Sizes = 1000,
    effect: Mapping[str, float] | None = None,
    null: float = 0,
    precision: Mapping[str, float] | None = None,
    set: Mapping[str, float] | None = None,
    known: str | Sequence[str] | None = None,
    rt_unit: str | None = None,
    record: str | None = None,
    deadline: float | None = None,
    policy: "Policy | str | Path | None" = None,
    model: str | None = None,
    formula: str | Sequence[str] | None = None,
    prior: Mapping[str, str] | None = None,
    method: str = "nuts",
    replicates: int = 100,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """The chance of meeting each goal, for every pair of `participants` and `trials`.

    Args:
        effect: True values to tell from `null`, by a 95% interval on the right side of it.
        precision: The widest acceptable 95% interval for each of these parameters.
        set: True values of other parameters; the rest are the simulator's defaults. All are estimated.
        known: Those in `set` that the analysis fixes instead.

    The other options are those of `recover_responses`.
    """
    from ..inference.response_experiment import ResponseExperiment, response_plan

    def design(participants: int, trials: int, fixed: Mapping[str, float]) -> Experiment:
        planned = response_plan(
            grammar, participants=participants, trials=trials, rt_unit=rt_unit, record=record,
            deadline=deadline, policy=policy, model=model, formula=formula, set=fixed, prior=prior,
        )  # fmt: skip
        return ResponseExperiment.of(planned.model(), method)

    plan, goals = (
        Plan(replicates, seed, workers, scheduler, out, overwrite),
        Goals(effect or {}, precision or {}, null),
    )
    return _power(design, (participants, trials), goals, set or {}, known, plan)


def power_judgements(
    test: Strings | None = None,
    training: Strings | None = None,
    *,
    participants: Sizes = 30,
    trials: Sizes | None = None,
    effect: Mapping[str, float] | None = None,
    null: float = 0,
    precision: Mapping[str, float] | None = None,
    set: Mapping[str, float] | None = None,
    known: str | Sequence[str] | None = None,
    ratings: int | None = None,
    between: str | None = None,
    separator: str | None = None,
    formula: str | None = None,
    prior: Mapping[str, str] | None = None,
    replicates: int = 100,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """`power_responses` for the endorsement model, with the design of `recover_judgements`."""
    from ..inference.judgement_experiment import JudgementExperiment, judgement_experiment

    def design(participants: int, length: int, fixed: Mapping[str, float]) -> JudgementExperiment:
        return judgement_experiment(
            test, training, participants=participants, trials=None if trials is None else length,
            ratings=ratings, between=between, separator=separator, formula=formula, set=fixed, prior=prior,
        )  # fmt: skip

    plan, goals = (
        Plan(replicates, seed, workers, scheduler, out, overwrite),
        Goals(effect or {}, precision or {}, null),
    )
    lengths = trials
    if lengths is None:  # the whole list
        people = sizes_of(participants, "--participants")[-1]
        lengths = len(design(people, 0, {}).problem.table) // people
    return _power(design, (participants, lengths), goals, set or {}, known, plan)
