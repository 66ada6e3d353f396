"""What happened on each trial: its answer and times, whether it timed out, and its target's probability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .cells import booleans, is_missing, labels, probabilities
from .errors import InputError
from .filters import Condition
from .labels import Pairs, as_pairs, listing, natural_order
from .limits import DEADLINE
from .locations import apply_keys, check_coding, respell
from .roles import Roles
from .table import Table
from .times import UNITS, Clock, find_clock
from .trial_rows import FILTERED

_CORRECT = dict.fromkeys(("correct", "right", "hit"), True) | dict.fromkeys(
    ("incorrect", "wrong", "error", "miss", "timeout"), False
)
NO_DEADLINE = "no response, and no --deadline to censor it at"


def leave_out(left_out: pd.Series, which: Any, reason: str) -> pd.Series:
    """Give a reason to those of the trials that have none yet."""
    return left_out.mask((left_out == "") & which, reason)


def read_times(
    table: Table, roles: Roles, clock: Clock, selected: pd.Series, deadline_ms: float | None
) -> pd.DataFrame:
    """The first response's time, then any arrival and return, and in milliseconds the deadline."""
    in_steps = clock.unit == "steps"
    first = clock.read(table, roles, selected)
    if first.isna().all():
        raise InputError(f"{table.name}: column {roles.column(clock.role)!r} is empty on every trial.")
    times = {"onset_steps" if in_steps else "rt_ms": first}
    for measure in ("arrival", "return"):
        if (other := find_clock(table, roles, (measure,), clock.unit)) and (
            other.unit == "steps"
        ) == in_steps:
            values = times[f"{measure}_{'steps' if in_steps else 'ms'}"] = other.read(table, roles, selected)
            if measure == "arrival":
                early = selected & (values.notna() & ~(values >= first))
                table.refuse(early, roles.text(table, other.role), "has no onset at or before it.")
    if in_steps:
        if deadline_ms not in (None, DEADLINE):
            raise InputError(f"--deadline: for times in steps it is always {DEADLINE}.")
        return pd.DataFrame(times)
    deadlines = pd.Series(np.inf, index=first.index)
    if limit := find_clock(table, roles, ("deadline",), clock.unit):
        deadlines = limit.read(table, roles, selected).fillna(np.inf)
        short = selected & ((deadlines < 100) | (limit.unit == "steps"))
        table.refuse(short, roles.text(table, limit.role), f"is too short a deadline in {UNITS[limit.unit]}.")
    return pd.DataFrame(times | {"deadline_ms": deadlines.replace(np.inf, deadline_ms or np.inf)})


def read_choices(
    table: Table,
    roles: Roles,
    keys: Pairs | None,
    symbols: Sequence[str],
    times: pd.DataFrame,
    selected: pd.Series,
) -> tuple[pd.DataFrame, list[str]]:
    """Target, response and correct, with notes on their coding."""
    nothing = pd.Series(np.nan, index=times.index, dtype="str")
    target, response = (
        labels(roles.text(table, role), symbols) if roles.has(table, role) else nothing
        for role in ("target", "response")
    )
    response, notes = response.where(target.notna()), []
    if keys:
        target, response, note = apply_keys(keys, target, response)
        notes.append(note)
    spellings = target.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    target, response = respell(target, spellings), respell(response, spellings)
    response = response.mask(times.iloc[:, 0].isna() & ~response.isin(spellings))  # 'timeout', 'none', -1
    check_coding(table, target[selected], response[selected])

    correct = (response == target).astype("boolean").mask(response.isna())
    arrival = times.filter(like="arrival").squeeze(axis=1)
    if response.notna().any():
        notes.append(
            f"Responses are in column {roles.column('response')!r}; one that equals the target is correct."
        )
    if roles.has(table, "correct") and correct.isna().any():
        text = roles.text(table, "correct").where(correct.isna() & times.iloc[:, 0].notna(), "")
        correct = correct.fillna(booleans(table, text, _CORRECT))
        if response.isna().all() and correct.notna().any():
            notes.append(f"Column {text.name!r} says which responses were correct; wrong keys are unknown.")
    elif isinstance(arrival, pd.Series) and response.isna().all():
        correct = (arrival == times.iloc[:, 0]).astype("boolean").mask(times.iloc[:, 0].isna())
        notes.append("A first look is correct when its onset is the arrival.")
    if correct.isna().all():
        notes.append("Neither responses nor errors are recorded.")
    if len(counts := target.value_counts()):
        tally = (f"{label} ({counts[label]:,})" for label in natural_order(counts.index))
        notes.append(f"Targets: {listing(tally, 16)}.")
    response = response.fillna(target.where(correct.fillna(False)))
    return pd.DataFrame({"target": target, "response": response, "correct": correct}), notes


def time_outs(trials: pd.DataFrame, time: pd.Series, logs_keys: bool) -> tuple[pd.Series, pd.Series]:
    """The trials with no response, and a reason for each trial that cannot be scored."""
    deadline = trials.get("deadline_ms", DEADLINE)
    unanswered = trials["response"].isna() & ~trials["correct"].fillna(False).astype(bool)
    timed_out = time.isna() & (unanswered | ("onset_steps" in trials))
    if "rt_ms" in trials:  # programs also log a miss as the deadline, as 0 or as -1
        no_key = unanswered & (logs_keys and trials["response"].notna().any())
        timed_out |= no_key & ((time <= 0) | (time >= 0.98 * deadline) | np.isinf(deadline))
        timed_out |= unanswered & trials["correct"].notna() & (time == deadline)
    reason = pd.Series("", index=trials.index, dtype="str")
    reason = leave_out(reason, timed_out & np.isinf(deadline), NO_DEADLINE)
    return timed_out, leave_out(reason, ~timed_out & time.isna(), "a response with no time")


def time_window(
    table: Table,
    trials: pd.DataFrame,
    left_out: pd.Series,
    bounds: list[tuple[Condition, float]],
    min_rt: float,
) -> tuple[pd.Series, tuple[float, float]]:
    """Apply the bounds on time, and give the range that they and `min_rt` leave."""
    if "rt_ms" not in trials:
        if bounds:
            raise InputError(
                f"--where {bounds[0][0]}: times in steps are fitted whole and cannot be trimmed."
            )
        return left_out, (0.0, np.inf)
    low, high = float(min_rt), np.inf
    for condition, scale in bounds:
        passed = condition.compare(trials["rt_ms"], scale)
        if condition.relation.startswith(">"):
            low, passed = max(low, condition.bound * scale), passed | trials["rt_ms"].isna()
        else:
            high = min(high, condition.bound * scale)
            passed |= trials["timed_out"] & (trials["deadline_ms"] < condition.bound * scale)
        left_out = leave_out(left_out, ~passed, f"{FILTERED}{condition}")
    if low >= high:
        raise InputError(f"{table.name}: --where and --min-rt leave no times, from {low:g} to {high:g} ms.")
    return left_out, (low, high)


def read_p_target(
    table: Table, roles: Roles, p_values: Pairs | None, selected: pd.Series
) -> tuple[pd.Series, list[str]]:
    text = roles.text(table, "p_target")
    meanings = {label.lower(): value for label, value in as_pairs(p_values, "--p-values").items()}
    meant = text.str.lower().replace(meanings).str.replace(r"^p(\d\d)$", r"0.\1", regex=True)
    cause = "is not a probability. Give each label's, as in --p-values valid=0.8,invalid=0.2."
    table.refuse(selected & meant.str.match(r"[a-z]") & ~is_missing(meant), text, cause)
    p = probabilities(table, meant, selected)
    table.refuse(selected & (p == 0), text, "says that a target which appeared was impossible.")
    coded = p[meant != text.str.lower()].groupby(text).first()
    pairs = listing(f"{label}={value:g}" for label, value in coded.items())
    return p, [f"p_target is from column {text.name!r}: {pairs}."] if pairs else []
