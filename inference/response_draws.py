"""Responses drawn from a model with given parameters. The observer's come from the full simulator."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from ..data.study import Study
from ..models import motor, regression, timing
from ..models.hierarchy import Hierarchy, Units, unit_values
from ..models.layout import Design, cells_of
from ..models.response_likelihood import cell_priors, fluctuated, observer_of
from ..models.scripts import carried_trials, draw_from, separate_trials
from ..models.simulator import NEVER, Outcomes, play
from ..models.task import DEADLINE, Policy, Script, screen_of

type Values = Mapping[str, np.ndarray]  # each [draw, unit]


class Responses(NamedTuple):
    """[draw, trial]"""

    response: np.ndarray  # -1 for none
    time: np.ndarray  # ms or steps; NaN for none
    steps: Outcomes | None = None
    back: np.ndarray | None = None


_priors = jax.jit(jax.vmap(cell_priors))


def values_at(hierarchy: Hierarchy, units: Units, personal: np.ndarray) -> Values:
    """Each parameter's [draw, unit] values, from [..., participant, coefficient] draws."""
    return jax.device_get(unit_values(hierarchy, personal.reshape(-1, *personal.shape[-2:]), units))


def trial_priors(design: Design, values: Values) -> np.ndarray:
    """[draw, trial, K] what the observer expects before each trial, given its true context."""
    cells, places = cells_of(design, np.ones(len(design.unit), bool))
    back, cells = np.argsort(cells.turn, axis=-1), jax.device_put(cells)
    draws = (dict(zip(values, draw, strict=True)) for draw in zip(*values.values(), strict=True))
    return np.stack(
        [
            np.take_along_axis(np.asarray(_priors(draw, cells)), back, -1)[design.unit, places.slot]
            for draw in draws
        ]
    )


def script_for(
    study: Study, rows: np.ndarray, first: np.ndarray, values: Values, priors: np.ndarray | None
) -> Script:
    """A script of these rows of the study, with a value of each parameter, and a prior if none is carried."""
    grammar, target = study.grammars[0], study.trials["target_index"].to_numpy()[rows]
    if priors is None:
        return carried_trials(grammar, target, first, observer_of(values))
    return separate_trials(target, priors, observer_of(values))


def _play(
    design: Design, policy: Policy, values: Values, rng: np.random.Generator
) -> tuple[Outcomes, np.ndarray | None]:
    grammar, trials = design.study.grammars[0], len(design.unit)
    draws, seed = len(values["kappa"]), int(rng.integers(2**31))
    flat = {name: value[:, design.unit].ravel() for name, value in values.items()}
    if "kappa_fluctuation" in flat:
        flat["kappa"] = np.asarray(fluctuated(flat, rng.choice([-1, 1], draws * trials)))
    priors = None if grammar.centre else trial_priors(design, values).reshape(draws * trials, -1)
    first = np.tile(np.diff(design.column("run"), prepend=-1) != 0, draws)
    script = script_for(design.study, np.tile(np.arange(trials), draws), first, flat, priors)
    played = [part.reshape(draws, trials, -1) for part in play(screen_of(grammar), script, policy, seed)]
    return Outcomes(*(part[..., 0] for part in played)), played[2][..., 1] if grammar.centre else None


def draw_decisions(
    design: Design, policy: Policy | None, values: Values, rng: np.random.Generator
) -> Responses:
    """The model's own answers and times: in steps, or in ms before shift, covariates and lapses."""
    each = {name: value[:, design.unit] for name, value in values.items()}
    if policy is None:
        target = np.broadcast_to(design.column("target_index"), each["motor_ms"].shape)
        return Responses(*regression.draw_own(each, _columns(design), target, design.neighbours, rng))
    played, back = _play(design, policy, values, rng)
    decided = played.onset <= DEADLINE
    if "step_ms" not in values:
        return Responses(
            np.where(decided, played.choice, -1), np.where(decided, played.onset, np.nan), played, back
        )
    choice = np.where(decided, played.choice, rng.integers(design.locations, size=decided.shape))
    onset = played.onset.clip(max=DEADLINE)
    slipped = rng.random(choice.shape) < each.get("slip", 0)
    choice[slipped] = draw_from(design.neighbours[choice[slipped]], rng)
    return Responses(
        choice, motor.draw_times(onset, each["step_ms"], each["motor_ms"], each["motor_sd"], rng)
    )


def _columns(design: Design) -> dict[str, np.ndarray]:
    return {str(name): column.to_numpy() for name, column in design.covariates.items()}


def measure(design: Design, values: Values, own: Responses, rng: np.random.Generator) -> Responses:
    """What the experimenter records. Times in steps are recorded as they are."""
    if "shift_ms" not in values:
        return own
    each, target = (
        {name: value[:, design.unit] for name, value in values.items()},
        design.column("target_index"),
    )
    return Responses(*timing.draw_responses(each, _columns(design), target, *own[:2], design.locations, rng))


def _recorded(design: Design, drawn: Responses) -> pd.DataFrame:
    """The first draw as the reader would have it, with no more detail than the design records."""
    trials, time, response = design.study.trials, drawn.time[0], drawn.response[0]
    late, correct = np.isnan(time) | (time > design.deadline), response == design.column("target_index")
    keyed = design.study.kind != "p_target" and (design.column("response_index") >= 0).any()
    columns = {
        "response_index": np.where(~late & (keyed | correct), response, -1),
        "correct": pd.Series(correct, trials.index, "boolean").mask(late),
        "timed_out": late,
    }
    if drawn.steps is None:
        low, high = trials.attrs["window_ms"]
        lost = (time < low) | (np.minimum(time, design.deadline) > high)
        left_out = trials["left_out"].mask(lost & (trials["left_out"] == ""), "outside the times kept")
        return pd.DataFrame(columns | {"rt_ms": np.where(late, np.nan, time), "left_out": left_out})
    steps = {
        "onset_steps": drawn.steps.onset,
        "arrival_steps": drawn.steps.arrival,
        "return_steps": drawn.back,
    }
    return pd.DataFrame(
        columns
        | {
            name: pd.Series(values[0], trials.index, "Int64").mask(values[0] == NEVER)
            for name, values in steps.items()
            if values is not None and name in trials
        }
    )


def draw_trials(
    design: Design, policy: Policy | None, values: Values, rng: np.random.Generator
) -> tuple[Design, Responses]:
    """One study, from [1, unit] values: the design with new responses, and those as they were drawn."""
    own, seed, current = draw_decisions(design, policy, values, rng), rng.integers(2**31), design
    while True:  # an error slows the next response, which may then time out; the same noise settles it
        drawn = measure(current, values, own, np.random.default_rng(seed))
        before, current = current, design.with_outcomes(_recorded(design, drawn))
        if current.covariates.equals(before.covariates):
            return current, drawn
