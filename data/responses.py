"""Tables of responses: which location was chosen, and when."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .cells import is_missing, labels
from .errors import InputError
from .filters import Condition, Where, checked_match, parse_conditions
from .formats import Wanted
from .labels import Pairs, as_list, counted, listing
from .limits import DEADLINE
from .outcomes import NO_DEADLINE, leave_out, read_choices, read_p_target, read_times, time_outs, time_window
from .roles import Roles
from .table import Source, Table, read_table, with_notes
from .times import (
    TIME_ROLES,
    UNITS,
    Clock,
    check_anticipations,
    check_times,
    response_clock,
    stated_unit,
)
from .trial_rows import FILTERED, number_runs, select_trials

_ROLES = ("participant", "block", "trial", "target", "response", "correct", "p_target", *TIME_ROLES)
_OWN = ("run", "timed_out", "heldout", "left_out")  # together they mark a table that this reader made


@dataclass(frozen=True)
class Responses:
    """Trials by the index of the table they came from, so that a later check can name a row."""

    trials: pd.DataFrame
    table: Table
    notes: tuple[str, ...]
    window_ms: tuple[float, float]

    def finished(self) -> pd.DataFrame:
        """The trials with a fresh index and their notes, which count those left out by reason."""
        trials = self.trials
        reasons = trials["left_out"][trials["left_out"] != ""].value_counts().sort_index()
        left_out = [f"Left out {counted(count, 'trial')}: {reason}." for reason, count in reasons.items()]
        used = trials[trials["left_out"] == ""]
        if used.empty:
            raise InputError(f"{self.table.name}: no trial is left. {' '.join(left_out)}")
        people = counted(trials["participant"].nunique(), "participant")
        notes = [f"Read {counted(len(trials), 'trial')} of {people}.", *self.notes, *left_out]
        for column, fate in (("timed_out", "timed out, and count as censored"), ("heldout", "are held out")):
            if used[column].any():
                notes.append(f"{used[column].sum():,} of the {counted(len(used), 'trial')} in use {fate}.")
        frame = with_notes(trials, notes)
        frame.attrs["window_ms"] = self.window_ms
        return frame


def read_responses(
    data: Source,
    *,
    column: Pairs | None = None,
    where: Where = None,
    rt_unit: str | None = None,
    keys: Pairs | None = None,
    deadline: float | str | None = None,
    min_rt: float = 80,
    keep: Iterable[str] = (),
    holdout: str | None = None,
    p_values: Pairs | None = None,
) -> pd.DataFrame:
    """Read trial logs into one row a trial, ordered by participant, block and trial.

    Args:
        data: Files, a folder or a DataFrame.
        column: The column for each role that does not go by its own name, as in {"target": "position"}.
        where: Conditions such as "phase=main", "block!=0,1" or "rt_ms<=3000".
        rt_unit: "ms", "s" or "steps", for a time whose name gives no unit.
        keys: The location of each key, or the keys in the locations' order.
        deadline: Milliseconds, or the name of a column.
        min_rt: Times under this many milliseconds are anticipations.
        keep: Further columns to keep.
        holdout: A column that is 1 for trials to hold out.
        p_values: The probability of each label in the p_target column. "p95" needs none: it is 0.95.

    Returns:
        participant, block, trial, run (an unbroken stretch of trials), target, response, correct; rt_ms,
        [arrival_ms, return_ms] and deadline_ms, or onset_steps, [arrival_steps, return_steps]; timed_out,
        heldout, left_out (the reason, or empty), [p_target] and the kept columns. `attrs["notes"]` says what
        was understood. `attrs["window_ms"]` is the range of times kept; a time-out stays in if its deadline
        is below the top of that range. Reading the result again with the same options gives the same table.
    """
    return load_responses(
        data,
        column=column,
        where=where,
        rt_unit=rt_unit,
        keys=keys,
        deadline=deadline,
        min_rt=min_rt,
        keep=keep,
        holdout=holdout,
        p_values=p_values,
    ).finished()


def load_responses(
    data: Source,
    *,
    column: Pairs | None = None,
    where: Where = None,
    rt_unit: str | None = None,
    deadline: float | str | None = None,
    min_rt: float = 80,
    keep: Iterable[str] = (),
    holdout: str | None = None,
    keep_if_present: Sequence[str] = (),
    symbols: Sequence[str] = (),
    needs_order: bool = False,
    reconsider: Sequence[str] = (),
    keys: Pairs | None = None,
    p_values: Pairs | None = None,
) -> Responses:
    """`read_responses` for a study.

    A study knows its grammar's key columns and symbols, whether it needs the trials' order, and which
    reasons for leaving a trial out it will itself reconsider.
    """
    roles, conditions, keep = Roles.of(_ROLES, column), parse_conditions(where), as_list(keep)
    roles, deadline_ms = _with_deadline(roles, deadline)
    if not 0 <= min_rt < np.inf:
        raise InputError(f"--min-rt is a time in milliseconds, 0 or more, not {min_rt}.")
    others = (holdout, *keep, *keep_if_present, *(condition.column for condition in conditions))
    table = read_table(data, Wanted((*_ROLES, *_OWN, *roles.wanted(*others))))
    notes = list(table.notes)

    own = all(map(table.has, _OWN))
    given_roles, given_unit = roles, rt_unit
    if own:  # its roles, units and keys are settled, and conditions on columns that it lacks have been met
        roles, rt_unit = Roles(_ROLES, {}), None
        holdout = holdout if holdout and table.has(holdout) else "heldout"
    clock = response_clock(table, roles, rt_unit)
    on_rows, on_outcome, on_time = _sort_conditions(conditions, given_roles, given_unit)
    for condition, _ in on_time:
        role = given_roles.role(condition.column) or ""
        if roles.has(table, role) and role.split("_")[0] != clock.role.split("_")[0]:
            raise InputError(
                f"--where {condition}: that column is not the response time, but is named like one."
            )
    if own:
        on_rows = [replace(c, column=given_roles.role(c.column) or c.column) for c in on_rows]
        if absent := [c for c in on_rows if not table.has(c.column)]:
            notes.append(f"This table was read before and has no column for {listing(absent)}; not applied.")
        on_rows = [condition for condition in on_rows if condition not in absent]

    shown = _shown(table, roles, symbols)
    ordered = needs_order or roles.has(table, "trial") or not roles.has(table, "p_target")
    timed = ~is_missing(roles.text(table, clock.role, lenient=True))
    if not roles.has(table, "trial"):  # conditions on the numbers that the rows are about to get
        on_outcome += [c for c in on_rows if roles.role(c.column) == "trial"]
        on_rows = [c for c in on_rows if c not in on_outcome]
    trials, row_notes = select_trials(table, roles, on_rows, shown, timed)
    table = table.rows(trials.index)
    left_out = trials.pop("left_out")
    if own:
        left_out = table.text("left_out").mask(
            lambda stored: stored.isin(["", NO_DEADLINE, *reconsider]), left_out
        )
    selected = left_out == ""
    breaks = table.text("run") != table.text("run").shift() if own else not ordered
    trials["run"] = number_runs(trials, breaks)

    times = read_times(table, roles, clock, selected, deadline_ms)
    time = times.iloc[:, 0]
    choices, coding = read_choices(table, roles, None if own else keys, symbols, times, selected)
    if not roles.has(table, "trial") and ordered:
        _check_unsorted(table, trials["participant"], time, choices["target"])
        notes.append("There is no trial column, so the rows' order is the trials' order.")
    trials = pd.concat([trials, choices, times], axis=1)
    trials["timed_out"], unusable = time_outs(trials, time, roles.has(table, "response") and not own)
    trials.loc[trials["timed_out"], ["response", "correct", time.name]] = np.nan

    # Filters come first among the reasons: leaving anticipations out on purpose is allowed.
    for condition in on_outcome:
        if not (own and keys and given_roles.role(condition.column) != "correct"):
            passed, unseen = _outcome_match(condition, table, roles, given_roles, trials)
            left_out, notes = leave_out(left_out, ~passed, f"{FILTERED}{condition}"), notes + unseen
    left_out, window = time_window(table, trials, left_out, on_time, min_rt)
    left_out = left_out.mask(left_out == "", unusable)
    if clock.unit != "steps":
        notes += check_times(table, clock, trials["rt_ms"][selected], trials["participant"])
        early = (trials["rt_ms"] < min_rt) | (trials["rt_ms"] <= 0)
        check_anticipations(table, early[left_out == ""], trials["participant"], min_rt)
        left_out = leave_out(left_out, early, f"an anticipation, under {min_rt:g} ms")

    trials["heldout"] = roles.heldout(table, holdout, left_out == "")
    trials["left_out"] = left_out
    if roles.has(table, "p_target"):
        trials["p_target"], p_notes = read_p_target(table, roles, None if own else p_values, selected)
        notes += p_notes
    if clash := [name for name in keep if name in _OWN and table.has(name) and not own and name != holdout]:
        raise InputError(
            f"{table.name}: the reader makes its own column {clash[0]!r}. Rename yours to use it."
        )
    keep += [name for name in keep_if_present if table.has(name)]
    trials = trials.assign(**roles.kept(table, keep, trials))
    unit = f"Times are in {UNITS[clock.unit]}, from column {roles.column(clock.role)!r}."
    return Responses(trials, table, (unit, *coding, *notes, *row_notes), window)


def _with_deadline(roles: Roles, deadline: float | str | None) -> tuple[Roles, float | None]:
    """The deadline option as a number of milliseconds, or as the column of that role."""
    if deadline is None:
        return roles, None
    try:
        deadline_ms = float(deadline)
    except ValueError:
        return replace(roles, named={**roles.named, "deadline": str(deadline)}), None
    if not deadline_ms >= DEADLINE:
        raise InputError(f"--deadline is in milliseconds, and {deadline_ms:g} is too short for a response.")
    return roles, deadline_ms


def _sort_conditions(
    conditions: Iterable[Condition], roles: Roles, rt_unit: str | None
) -> tuple[list[Condition], list[Condition], list[tuple[Condition, float]]]:
    """Conditions that choose rows; those on a trial's outcome; and bounds on its time, with their scale."""
    on_rows, on_outcome, on_time = [], [], []
    for condition in conditions:
        role = roles.role(condition.column) or ""
        if role.startswith(("rt", "onset")) and condition.is_inequality:
            if (unit := stated_unit(roles, role) or rt_unit) is None:
                raise InputError(f"--where {condition}: no unit. Write rt_ms or rt_s, or give --rt-unit.")
            on_time.append((condition, Clock(role, unit).scale))
        elif role.startswith(("rt", "onset", "arrival")) or role in ("target", "response", "correct"):
            on_outcome.append(condition)
        else:
            on_rows.append(condition)
    return on_rows, on_outcome, on_time


def _shown(table: Table, roles: Roles, symbols: Sequence[str]) -> pd.Series:
    """What marks a row as a trial: its target, or else its p_target."""
    if roles.has(table, "target") or not roles.has(table, "p_target"):
        target = labels(roles.text(table, "target", lenient=True), symbols).str.lower()
        if target.notna().any() or not roles.has(table, "p_target"):
            return target
    return labels(roles.text(table, "p_target", lenient=True))


def _outcome_match(
    condition: Condition, table: Table, roles: Roles, given_roles: Roles, trials: pd.DataFrame
) -> tuple[pd.Series, list[str]]:
    """A condition on the column as logged, or else on what the reader made of the role."""
    role = given_roles.role(condition.column) or ""
    if role != "correct" and roles.has(table, role):
        return checked_match(condition, table, roles.text(table, role))
    if role not in trials:
        role = next(name for name in trials if name.startswith(("rt", "onset")))
    return checked_match(condition, table, trials[role].astype("str").fillna(""))


def _check_unsorted(table: Table, participant: pd.Series, time: pd.Series, target: pd.Series) -> None:
    """With no trial numbers, rows that a spreadsheet sorted have lost their order."""
    codes = pd.Series(pd.factorize(target)[0], index=target.index)
    changes = (codes.groupby(participant).diff().fillna(0) != 0).groupby(participant).transform("sum")
    distinct = codes.groupby(participant).transform("nunique")
    step = time.groupby(participant).diff()
    rises, falls = (moved.groupby(participant).transform("sum") for moved in (step > 0, step < 0))
    by_time = (rises + falls >= 10) & (np.minimum(rises, falls) <= 0.05 * (rises + falls))
    by_target = (changes < distinct) & (distinct > 1) & (codes.groupby(participant).transform("size") >= 20)
    for sorted_rows, by in ((by_time, "time"), (by_target, "target")):
        cause = f"has rows sorted by {by}, so the trials' order is lost. Name it with --column trial=NAME."
        table.refuse(sorted_rows & ~participant.duplicated(), participant.rename("participant"), cause)
