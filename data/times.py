"""Response times: their columns, their unit, and whether they can be what they claim."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cells import numbers
from .errors import InputError
from .labels import normal_name
from .limits import DEADLINE
from .roles import Roles
from .table import Table

UNITS = {"ms": "milliseconds", "s": "seconds", "steps": "steps"}
TIME_ROLES = tuple(
    f"{measure}{suffix}"
    for measure in ("rt", "onset", "arrival", "return", "deadline")
    for suffix in ("", *(f"_{unit}" for unit in UNITS))
)


@dataclass(frozen=True)
class Clock:
    """The role that holds a time, and its unit."""

    role: str
    unit: str

    @property
    def scale(self) -> float:
        """What turns it into milliseconds; steps stay steps."""
        return 1000.0 if self.unit == "s" else 1.0

    def read(self, table: Table, roles: Roles, strict: pd.Series | bool = True) -> pd.Series:
        text = roles.text(table, self.role)
        values = numbers(table, text.str.replace(rf"(\d) ?{self.unit}$", r"\1", regex=True), strict)
        if self.unit == "steps":
            wrong = values.notna() & ~values.isin(range(1, DEADLINE + 1))
            table.refuse(wrong & strict, text, f"is not a whole number of steps from 1 to {DEADLINE}.")
        if not self.role.startswith("deadline"):
            table.refuse(np.isinf(values) & strict, text, "is not a time.")
        return (values * self.scale).round(9) if self.unit == "s" else values


def stated_unit(roles: Roles, role: str) -> str | None:
    """The unit with which the role's name ends, or else its column's."""
    endings = (name.rpartition("_")[2] for name in (role, normal_name(roles.column(role))) if "_" in name)
    return next((ending for ending in endings if ending in UNITS), None)


def find_clock(table: Table, roles: Roles, measures: tuple[str, ...], unit: str | None) -> Clock | None:
    """The best column for one of the measures: one that the user named, then one in the given unit."""
    found = [role for role in TIME_ROLES if role.split("_")[0] in measures and roles.has(table, role)]
    if not found:
        return None

    def preference(role: str) -> tuple[bool, ...]:
        stated = stated_unit(roles, role)
        fits = unit is None or stated in (unit, None)
        return role in roles.named, fits, role.startswith(measures[0]), stated is not None

    role = max(found, key=preference)
    if (unit := stated_unit(roles, role) or unit) is None:
        raise InputError(
            f"{table.name}: column {roles.column(role)!r} has no unit. Give --rt-unit ms, s or steps."
        )
    return Clock(role, unit)


def response_clock(table: Table, roles: Roles, unit: str | None) -> Clock:
    """The time of the first response."""
    if unit is not None and unit not in UNITS:
        raise InputError(f"--rt-unit is ms, s or steps, not {unit!r}.")
    clock = find_clock(table, roles, ("rt", "onset"), unit)
    if clock is None:
        raise table.lacks("rt_ms", "Name the response time with --column rt=NAME and give --rt-unit.")
    if unit not in (None, clock.unit):
        raise InputError(f"{table.name}: --rt-unit {unit} contradicts column {roles.column(clock.role)!r}.")
    return clock


def check_times(table: Table, clock: Clock, rt_ms: pd.Series, participant: pd.Series) -> list[str]:
    """Refuse times that are absurd for their unit or too coarse to fit; note those that are merely coarse."""
    rt_ms = rt_ms[rt_ms > 0]
    by_person = rt_ms.groupby(participant)
    median = by_person.transform("median").where(by_person.transform("size") >= 5, rt_ms.median())
    if (absurd := (median < 20) | (median > 20_000)).any():
        first = absurd.idxmax()
        raise InputError(
            f"{table.place(first)}: participant {participant[first]!r} has a median time of "
            f"{median[first] / clock.scale:g} {UNITS[clock.unit]}, which no response takes. If the unit is "
            "another, say so with --rt-unit or, as in --column rt_s=NAME, with the role."
        )
    distinct = np.unique(rt_ms.round(6))
    grain = np.diff(distinct).min() if len(distinct) > 1 and len(rt_ms) >= 50 else 0
    if grain >= 100 and len(distinct) < len(rt_ms) / 2:
        raise InputError(
            f"{table.name}: times are rounded to {grain:g} ms, which hides effects of tens of milliseconds. "
            "Export them again with all their digits."
        )
    return [f"Times are rounded to {grain:g} ms, which may blur small effects."] if grain >= 20 else []


def check_anticipations(table: Table, early: pd.Series, participant: pd.Series, min_rt: float) -> None:
    """Stop where anticipations are too many to be accidents. `early` covers the trials otherwise kept."""
    count = early.groupby(participant).transform("sum")
    share = early.groupby(participant).transform("mean")
    frequent = early & (((count >= 5) & (share > 0.2)) | (early.sum() >= 5 and early.mean() > 0.1))
    if frequent.any():
        first = share[frequent].idxmax()
        raise InputError(
            f"{table.place(first)}: {share[first]:.0%} of the times of participant {participant[first]!r} "
            f"are under {min_rt:g} ms. So many anticipations are the learning itself, which a model of "
            "reactions would miss. Lower --min-rt, or leave them out on purpose with "
            f"--where 'rt_ms>={max(min_rt, 1):g}'."
        )
