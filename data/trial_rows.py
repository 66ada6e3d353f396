"""Which rows of a log are trials, and their order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .cells import identifiers, is_missing, natural_rank, whole_numbers
from .errors import InputError
from .filters import Condition, checked_match
from .labels import counted, listing
from .roles import Roles, dropped, unused_files
from .table import Table

FILTERED = "filtered out by "
_TRIAL = ["participant", "block", "trial"]


def select_trials(
    table: Table, roles: Roles, conditions: Sequence[Condition], shown: pd.Series, timed: pd.Series
) -> tuple[pd.DataFrame, list[str]]:
    """One row a trial, in order and by the table's index: participant, block, trial and left_out.

    `shown` is each row's target, NaN if it has none, and `timed` says whether it has a time. A row that
    fails a condition stays, as context, unless something shows that it is not a trial of these participants.
    """
    whole = table
    reason, other_kind, notes = _apply(table, roles, conditions, shown, timed)
    people = identifiers(roles.text(table, "participant", lenient=True))
    used = (reason == "") & shown.notna()
    if not used.any():
        meeting = f" and meets {listing(conditions)}" if conditions else ""
        raise InputError(f"{table.name}: no row has a target{meeting}.")
    if roles.has(table, "target"):  # a file of responses that lacks the column is no empty file
        roles.text(table.rows(timed & (reason == "")), "target")
    absent = ~people.isin(people[used].unique()) & (people != "")
    no_trial = ~absent & (shown.isna() | other_kind | (~used & (people == "")))
    notes += dropped(absent, f"{counted(people[absent].nunique(), 'participant')} with no trial selected")

    # Without trial numbers, a response with no target may hide a trial, so it leaves a gap.
    counts = ~absent & (~no_trial | (timed & (reason == "")))
    trial = _row_numbers(table.rows(counts), people[counts])
    table = table.rows(~absent & ~no_trial)
    used = used[table.cells.index]
    participant, source = roles.participants(table)
    block = pd.Series("1", index=used.index, dtype="str")
    if roles.has(table, "block"):
        block = identifiers(roles.text(table, "block"))
        if not is_missing(block[used]).all():
            table.refuse_blank(used & is_missing(block), block)
    if roles.has(table, "trial"):
        trial = whole_numbers(table, text := roles.text(table, "trial"), used)
        table.refuse_blank(used & trial.isna(), text)
    elif not used.all():
        notes.append("Rows filtered out give context. If some are not trials, name --column trial=NAME.")
    frame = pd.DataFrame(dict(participant=participant, block=block, trial=trial, left_out=reason), used.index)

    unplaced = frame["trial"].isna() | (~used & is_missing(block) & ~is_missing(block[used]).any())
    frame = frame[~unplaced].astype({"trial": np.int64})
    again = _further_rows(table, frame, shown)
    superseded = again & (frame["left_out"] != "")
    no_trial |= (unplaced | superseded).reindex(no_trial.index, fill_value=False).fillna(True)
    notes += dropped(no_trial, "not a trial")
    if (repeats := again & ~superseded).any():
        notes += dropped(
            repeats, f"a further row for the same trial (first at {table.place(repeats.idxmax())})"
        )
    frame = _in_order(frame[~again])
    return frame, [*source, *notes, *unused_files(whole, table.rows(frame.index))]


def number_runs(trials: pd.DataFrame, breaks: pd.Series | bool = False) -> pd.Series:
    """Number the unbroken stretches of consecutive trials, from 0."""
    place = trials[["participant", "block"]]
    starts = (place != place.shift()).any(axis=1) | (trials["trial"].diff() != 1) | breaks
    return starts.cumsum().astype(np.int64) - 1


def _apply(
    table: Table, roles: Roles, conditions: Sequence[Condition], shown: pd.Series, timed: pd.Series
) -> tuple[pd.Series, pd.Series, list[str]]:
    """Each row's first failed condition, and the failing rows of a kind that never has a response."""
    reason = pd.Series("", index=shown.index, dtype="str")
    other_kind, notes = pd.Series(False, index=shown.index), []
    for condition in conditions:
        text = roles.text(table, condition.column, lenient=True)
        passed, unseen = checked_match(condition, table, text)
        reason = reason.mask(~passed & (reason == ""), f"{FILTERED}{condition}")
        notes += unseen
        if not condition.is_inequality and not roles.has(table, "trial"):  # fixation, feedback
            other_kind |= ~passed & ~timed.groupby(text).transform("any")
    return reason, other_kind, notes


def _row_numbers(table: Table, people: pd.Series) -> pd.Series:
    """Trial numbers from the rows' order, with a gap between one participant's files."""
    file = table.origin["file"].cat.codes
    steps = 1 + (file.groupby(people).diff().fillna(0) != 0)
    return steps.groupby(people).cumsum()


def _further_rows(table: Table, frame: pd.DataFrame, shown: pd.Series) -> pd.Series:
    """All rows of a trial but the first, preferring one that meets the conditions."""
    rows = frame.assign(shown=shown, file=table.origin["file"].cat.codes, failed=frame["left_out"] != "")
    rows = rows.sort_values("failed", kind="stable")
    again = rows.duplicated(_TRIAL)
    if again.any():
        # A trial's rows have one target and lie together. If many do not, they are different trials.
        first = rows.groupby(_TRIAL)[["shown", "file"]].transform("first")
        rows, first, further = (part[~rows["failed"]] for part in (rows, first, again))
        differs = further & (rows["shown"] != first["shown"])
        apart = further & (rows[_TRIAL] != rows[_TRIAL].shift()).any(axis=1)

        def many(odd: pd.Series, share: float) -> pd.Series:
            by_person = odd.groupby(rows["participant"])
            return odd & (by_person.transform("sum") >= 3) & (by_person.transform("mean") > share)

        table.refuse(
            many(differs, 0.02) | many(apart, 0.25) | (differs & (rows["file"] != first["file"])),
            rows["trial"],
            "comes again for this participant and block. Name what tells such trials apart, as in "
            "--column block=NAME, block=session+block or participant=filename, or pick rows with --where.",
        )
    return again.sort_index()


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """By participant, block and trial.

    Blocks follow the trial numbers if those never start again; else their own numbers; else, being
    words, their first rows.
    """
    person = frame["participant"]
    restarts = frame.duplicated(["participant", "trial"]).groupby(person).transform("any")
    numbered = frame["block"].str.contains(r"\d").groupby(person).transform("all")
    first_row = frame.index.to_series().groupby([person, frame["block"]]).transform("min")
    block = natural_rank(frame["block"]).where(numbered, first_row).where(restarts, 0)
    return frame.iloc[np.lexsort((frame["trial"], block, natural_rank(person)))]
