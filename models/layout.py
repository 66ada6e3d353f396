"""A study's trials as rectangles of [unit, trial], which is how the likelihoods take them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.study import Study
from . import regression, timing
from .covariates import by_context, earlier, grammar_predictions, habits
from .fast_form import from_target, labels
from .learning import BLOCK, History
from .response_likelihood import Answers, Cells, Steps, Trials
from .scripts import target_predictions
from .simulator import NEVER

MAX_HISTORY = 2e8  # numbers held for a learning observer
_OUTCOMES = ["response_index", "correct", "timed_out", "left_out", "rt_ms"]
_OUTCOMES += ["onset_steps", "arrival_steps", "return_steps"]


@dataclass(frozen=True, eq=False)
class Design:
    study: Study
    unit: np.ndarray  # [trial]
    covariates: pd.DataFrame
    answered: bool  # whether the answers are modelled, or only the times
    symmetric: bool  # whether the fast form needs no telling which location is the target
    roomy: bool = False  # whether arrays are sized for any responses, so that new ones need no compiling

    @property
    def locations(self) -> int:
        return len(self.study.grammars[0].symbols)

    @property
    def neighbours(self) -> np.ndarray:
        return timing.neighbours(self.locations, circular=self.study.grammars[0].centre)

    def column(self, name: str) -> np.ndarray:
        return self.study.trials[name].to_numpy()

    @property
    def deadline(self) -> np.ndarray:
        """[trial] in ms. Recorded late responses show that it stopped nobody."""
        trials = self.study.trials
        if "deadline_ms" in trials and not (trials["rt_ms"] > trials["deadline_ms"]).any():
            return self.column("deadline_ms")
        return np.full(len(trials), np.inf)

    def with_outcomes(self, other: pd.DataFrame) -> "Design":
        """The same targets, with the responses that another table has."""
        trials = self.study.trials.assign(**dict(other.filter(_OUTCOMES).items()))
        study, covariates = replace(self.study, trials=trials), self.covariates
        if "time_after_error" in covariates:
            covariates = covariates.assign(time_after_error=habits(study)["time_after_error"])
        return replace(self, study=study, covariates=covariates)


class Grid(NamedTuple):
    """Some trials sorted into slots. Trials that share a key share a slot, and trial 0 pads."""

    source: np.ndarray  # [unit, slot] a trial that stands for the slot
    used: np.ndarray  # [unit, slot]
    slot: np.ndarray  # [trial] 0 for those not chosen


def grid(unit: np.ndarray, chosen: np.ndarray, *keys: np.ndarray, multiple: int = 4) -> Grid:
    """Slots in order of appearance. Their number is rounded up, so that similar studies compile alike."""
    rows = np.flatnonzero(chosen)
    group = np.arange(len(rows))
    if keys:
        table = pd.DataFrame(dict(enumerate(key[rows] for key in (unit, *keys))))
        group = table.groupby(list(table), sort=False, dropna=False).ngroup().to_numpy()
    first = rows[np.unique(group, return_index=True)[1]]
    place = pd.Series(first).groupby(unit[first]).cumcount().to_numpy()
    size = int(place.max(initial=0)) + 1
    multiple = max(multiple, 1 << max(size.bit_length() - 4, 0))
    source = np.full((unit.max() + 1, -(-size // multiple) * multiple), -1)
    source[unit[first], place] = first
    slot = np.zeros(len(unit), "i4")
    slot[rows] = place[group]
    return Grid(source.clip(min=0), source >= 0, slot)


def _slots(design: Design, chosen: np.ndarray, *keys: np.ndarray) -> Grid:
    """`grid`, with room for every trial if the design asks for it."""
    room = grid(design.unit, np.ones_like(chosen), *keys).source.shape[1] if design.roomy else 4
    return grid(design.unit, chosen, *keys, multiple=room)


def _allowed(design: Design) -> np.ndarray:
    """[trial, K] the choices that each recorded answer allows: one, all but the target, or all."""
    one_hot, trials = np.eye(design.locations, dtype="f4"), design.study.trials
    allowed = np.ones((len(trials), design.locations), "f4")
    if design.answered:
        wrong, known = (
            trials["correct"].eq(False).fillna(False).to_numpy(bool),
            design.column("response_index") >= 0,
        )
        allowed[wrong] -= one_hot[design.column("target_index")[wrong]]
        allowed[known] = one_hot[design.column("response_index")[known]]
    return allowed


def _times(design: Design, trials: Grid, allowed: np.ndarray) -> timing.Times:
    source, (low, high) = trials.source, design.study.trials.attrs["window_ms"]
    rt = np.where(trials.used, np.nan_to_num(design.column("rt_ms").astype(float), nan=500)[source], 500)
    late = design.column("timed_out")[source] & trials.used
    deadline = design.deadline[source][trials.used]
    censors = late.any() or (design.roomy and np.isfinite(deadline).any())
    if (deadline <= high).all():  # then every later response is a time-out, and none is lost
        high = np.inf
    return timing.Times(
        rt=rt,
        covariates={name: column.to_numpy()[source] for name, column in design.covariates.items()},
        hit=allowed[source, design.column("target_index")[source]],
        guess=allowed.mean(axis=1)[source],
        lapse_density=timing.lapse_density(rt),
        low=np.full(len(source), low),
        high=np.full(len(source), high) if np.isfinite(high) else None,
        deadline=np.where(late, design.column("deadline_ms")[source], 0) if censors else None,
    )


def _steps(design: Design, trials: Grid, chosen: np.ndarray) -> Steps:
    table = design.study.trials

    def steps(name: str) -> np.ndarray:
        return table[name].fillna(NEVER).to_numpy("i4").clip(1, NEVER)

    back = wrong = None
    if "return_steps" in table:  # an empty one may not have been recorded, so it says nothing
        back = np.where(table["return_steps"].isna(), 0, steps("return_steps"))[trials.source]
    if "arrival_steps" in table and design.answered:
        response = design.column("response_index")
        choice = (response - design.column("target_index")) % design.locations
        room = trials.source.shape[1] * 3 // 5 if design.roomy else 64
        looks = grid(design.unit, chosen & (response >= 0) & (choice > 0), multiple=room)
        wrong = np.column_stack([trials.slot, choice, steps("onset_steps"), steps("arrival_steps")])[
            looks.source
        ]
        wrong[~looks.used, :2] = 0
    return Steps(steps("onset_steps")[trials.source], back, wrong)


def _history(design: Design, cells: Grid) -> History:
    """Each unit sees all its participant's transitions, whether or not their times are in the likelihood."""
    study, person = design.study, pd.factorize(design.study.trials["participant"])[0]
    seen = grid(person, np.ones(len(person), bool), multiple=BLOCK)
    context = study.context
    if design.unit.max() * seen.source.shape[1] * context.shape[1] * design.locations > MAX_HISTORY:
        raise InputError("This study is too large for a learned grammar of this order. Lower --order.")
    counted = earlier(study.trials, "target_index", study.grammars[0].order).notna().to_numpy()
    shown = np.eye(design.locations, dtype="f4")[design.column("target_index")] * counted[:, None]
    whose = person[np.unique(design.unit, return_index=True)[1]]
    rows = seen.source[whose]
    transitions = context[rows][..., None] * (shown[rows] * seen.used[whose, :, None])[..., None, :]
    return History(transitions, seen.slot[cells.source], context[cells.source])


def cells_of(design: Design, chosen: np.ndarray) -> tuple[Cells, Grid]:
    study, target = design.study, design.column("target_index")
    previous = earlier(study.trials, "target_index").fillna(-1).to_numpy(int)
    keys = {
        "learned": (),
        "p_target": (design.column("p_target"),) if study.kind == "p_target" else (),
    }.get(study.kind, (design.column("grammar_index"), design.column("context_index"), previous, target))
    cells = _slots(design, chosen, *keys)
    source = cells.source.ravel()
    turn = from_target(np.tile(np.arange(design.locations), (len(source), 1)), target[source])
    predictions = history = None
    if study.kind == "learned":
        history = _history(design, cells)
    elif study.kind == "p_target":
        predictions = np.repeat(grammar_predictions(study)[source, None], 4, axis=1)
    else:
        tables = [target_predictions(grammar) for grammar in study.grammars]
        predictions = from_target(by_context(study, tables)[source], target[source])
    context = study.contexts[design.column("context_index")[source]]
    label = labels(study.grammars[0], design.symmetric, context, target[source])

    def shaped(values: np.ndarray) -> np.ndarray:
        return values.reshape(*cells.source.shape, *values.shape[1:])

    parts = map(shaped, (turn, (turn == previous[source, None]).astype("f4"), label))
    return Cells(None if predictions is None else shaped(predictions), history, *parts), cells


def observer_trials(design: Design, chosen: np.ndarray) -> tuple[Trials, Grid]:
    trials, (cells, cell_grid) = _slots(design, chosen), cells_of(design, chosen)
    allowed, target = _allowed(design), design.column("target_index")
    exact, slipped = from_target(allowed, target), from_target(allowed @ design.neighbours.T, target)
    wrong, size = exact[:, 0] == 0, cell_grid.source.shape[1]
    room = min(size * (design.locations - 1), trials.source.shape[1] * 3 // 5) if design.roomy else 16
    errors = grid(design.unit, chosen & wrong, cell_grid.slot, design.column("response_index"), multiple=room)
    row = np.where(wrong, 2 * size + errors.slot, cell_grid.slot + size * exact.all(axis=1))
    to_target = from_target(design.neighbours.T[target], target)[cell_grid.source]
    answers = Answers(cell_grid.slot[errors.source], exact[errors.source], slipped[errors.source], to_target)
    times = (
        _times(design, trials, allowed) if "rt_ms" in design.study.trials else _steps(design, trials, chosen)
    )
    return Trials(
        trials.used, cell_grid.slot[trials.source], row[trials.source], cells, answers, times
    ), trials


def regression_trials(design: Design, chosen: np.ndarray) -> tuple[regression.Trials, Grid]:
    trials, allowed, target = _slots(design, chosen), _allowed(design), design.column("target_index")
    near = (allowed * design.neighbours[target]).sum(axis=1)
    far = from_target(allowed, target)[:, 1:].mean(axis=1)
    times = _times(design, trials, allowed)
    return regression.Trials(trials.used, near[trials.source], far[trials.source], times), trials
