"""Tables of judgements, and lists of training or test strings."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from . import limits
from .cells import booleans, covariate, identifiers, is_missing, natural_rank, whole_numbers
from .errors import InputError
from .filters import Where, parse_conditions
from .formats import Wanted
from .labels import Pairs, as_list, as_pairs, counted, listing, natural_order, normal_name
from .roles import Roles, dropped, unused_files
from .table import Source, Table, read_table, with_notes

_ROLES = ("participant", "string", "response", "rating", "yes", "n", "grammatical", "trial")
_GRAMMATICAL = dict.fromkeys(("grammatical", "g", "legal"), True) | dict.fromkeys(
    ("ungrammatical", "nongrammatical", "non-grammatical", "ng", "ug", "u", "illegal"), False
)
_MISSING_CODES = (-999, -99, -9, 99, 999, 9999)


def read_judgements(
    data: Source,
    *,
    column: Pairs | None = None,
    where: Where = None,
    keys: Pairs | None = None,
    keep: Iterable[str] = (),
    holdout: str | None = None,
) -> pd.DataFrame:
    """Read judgements, in each participant's order of presentation.

    The columns are participant, string, the answer (response as 0/1, or rating, or the counts yes and n),
    grammatical and trial if the data has them, heldout, and those named in `keep`. `keys` says what other
    answers mean, as in {"1": "yes", "2": "no"}. `attrs["notes"]` gives the coding and counts dropped rows.
    """
    roles, conditions, keep = Roles.of(_ROLES, column), parse_conditions(where), as_list(keep)
    whole = read_table(data, Wanted(roles.wanted(holdout, *keep, *(c.column for c in conditions))))
    table, notes = roles.filtered(whole, conditions)
    kind = _answer_role(table, roles)
    has_string = roles.text(table, "string", lenient=True) != ""
    answered = ~is_missing(roles.text(table, kind, lenient=True))
    notes += dropped(~has_string, "no string") + dropped(has_string & ~answered, "no answer")
    if not (has_string & answered).any():
        raise InputError(f"{table.name}: no row has both a string and an answer.")
    notes += unused_files(table, table := table.rows(has_string & answered))

    participant, source = roles.participants(table)
    answers, coding = _ANSWERS[kind](table, roles, as_pairs(keys, "--keys"))
    frame = pd.DataFrame({"participant": participant, "string": _strings(table, roles), **answers})
    if roles.has(table, "grammatical"):
        frame["grammatical"] = _grammatical(table, roles)
    if roles.has(table, "trial"):
        trial = whole_numbers(table, text := roles.text(table, "trial"))
        table.refuse_blank(trial.isna(), text)
        frame["trial"] = trial.astype(np.int64)
    frame["heldout"] = roles.heldout(table, holdout)
    frame, order = _presentation_order(frame.assign(**roles.kept(table, keep, frame)))
    size = f"Read {counted(len(frame), 'row')} of {counted(participant.nunique(), 'participant')}."
    return with_notes(frame, [size, *whole.notes, *source, coding, *notes, *order])


def read_strings(
    source: Source, *, column: Pairs | None = None, where: Where = None, keep: Iterable[str] | None = None
) -> pd.DataFrame:
    """Read a training or test list, with its order, duplicates and letter case.

    The source is a table, or plain text with one string a line. The columns are string; participant and
    grammatical if the table has them; and those named in `keep`. By default that is all the others (under
    their normal names), since any of them may be a key. Several files with no participant column are
    one participant each.
    """
    named = Roles.of(_ROLES, column).named  # a file may be shared with the judgements, and their roles
    known = ("participant", "string", "grammatical")
    roles = Roles(known, {role: name for role, name in named.items() if role in known})
    conditions, names = parse_conditions(where), as_list(keep)
    columns = roles.wanted(*names, *(condition.column for condition in conditions))
    whole = read_table(source, Wanted(columns, others=keep is None, lines=roles.column("string")))
    if not whole.has(roles.column("string")) and not whole.has("string"):
        whole.require(
            roles.column("string"), "Name it with --column string=NAME; a bare list needs a .txt name."
        )
    # Names meant for the judgements' file do not bind a list that uses the roles' own names.
    roles = Roles(known, {r: n for r, n in roles.named.items() if whole.has(n) or not whole.has(r)})
    table, notes = roles.filtered(whole, conditions)
    has_string = roles.text(table, "string") != ""
    if not has_string.any():
        raise InputError(f"{table.name}: no strings.")
    table = table.rows(has_string)
    frame = _strings(table, roles).to_frame("string")
    if roles.has_participants(table) or whole.origin["file"].nunique() > 1:
        frame["participant"], source_notes = roles.participants(table)
        notes += source_notes
    if roles.has(table, "grammatical") and not is_missing(roles.text(table, "grammatical")).all():
        frame["grammatical"] = _grammatical(table, roles)
    frame = frame.assign(**roles.kept(table, names, frame))
    if keep is None:
        used = {normal_name(roles.column(role)) for role in known} | set(known)
        others = {name: table.text(name, lenient=True) for name in table.cells if name not in used}
        frame = frame.assign(**{name: covariate(table, text) for name, text in others.items() if text.any()})
    return with_notes(frame, [*whole.notes, *notes, *dropped(~has_string, "no string")])


def _answer_role(table: Table, roles: Roles) -> str:
    kinds = [kind for kind in _ANSWERS if kind in roles.named]
    kinds = kinds or [kind for kind in _ANSWERS if roles.has(table, kind)]
    if not kinds:
        table.require("response", "Name the answers with --column response=NAME or --column rating=NAME.")
    return kinds[0]


def _strings(table: Table, roles: Roles) -> pd.Series:
    strings = roles.text(table, "string")
    cause = f"is longer than the limit of {limits.STRING_LENGTH:,} characters."
    table.refuse(strings.str.len() > limits.STRING_LENGTH, strings, cause)
    return strings


def _grammatical(table: Table, roles: Roles) -> pd.Series:
    flags = booleans(table, text := roles.text(table, "grammatical"), _GRAMMATICAL)
    table.refuse_blank(flags.isna(), text)
    return flags.astype(np.int64)


def _responses(table: Table, roles: Roles, keys: dict[str, str]) -> tuple[dict[str, pd.Series], str]:
    meanings = {"yes": True, "1": True, "true": True, "no": False, "0": False, "false": False}
    if unknown := [meaning for meaning in keys.values() if meaning.lower() not in meanings]:
        raise InputError(f"--keys: an answer means yes or no, not {unknown[0]!r}.")
    words = _GRAMMATICAL | {key: meanings[meaning.lower()] for key, meaning in keys.items()}
    text = roles.text(table, "response")
    advice = "Say which is which, as in --keys 1=yes,2=no; for ratings use --column rating=NAME."
    response = booleans(table, text, words, advice).astype(np.int64)
    yes, no = (listing(natural_order(text[response == code].unique())) or "never given" for code in (1, 0))
    return {"response": response}, f"Answers are in column {text.name!r}: yes is {yes}; no is {no}."


def _ratings(table: Table, roles: Roles, keys: dict[str, str]) -> tuple[dict[str, pd.Series], str]:
    text = roles.text(table, "rating")
    meant = identifiers(text).str.lower().map({key.lower(): value for key, value in keys.items()})
    rating = whole_numbers(table, meant.astype("str").fillna(text)).astype(np.int64)
    scale = rating[~rating.isin(_MISSING_CODES)]
    apart = (rating > 2 * scale.max() + 1) | (rating < scale.min() - 5)
    table.refuse(apart, text, "looks like a code for no answer. Leave it out with --where.")
    return {"rating": rating}, f"Ratings are in column {text.name!r}, from {rating.min()} to {rating.max()}."


def _counts(table: Table, roles: Roles, _keys: dict[str, str]) -> tuple[dict[str, pd.Series], str]:
    yes, n = (whole_numbers(table, roles.text(table, role)) for role in ("yes", "n"))
    table.refuse(~(n >= 1), roles.text(table, "n"), "cannot count the answers: it must be 1 or more.")
    table.refuse((yes < 0) | (yes > n), roles.text(table, "yes"), "is not between 0 and n.")
    return {"yes": yes.astype(np.int64), "n": n.astype(np.int64)}, "Answers are counts: yes out of n."


_ANSWERS = {"response": _responses, "rating": _ratings, "yes": _counts}


def _presentation_order(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """By participant, then by trial number, or by row for those whose numbers start again."""
    order = pd.DataFrame({"participant": natural_rank(frame["participant"])})
    notes = []
    if "trial" in frame:
        trial = frame[["participant", "trial", "string"]]
        again = trial.duplicated()
        # Whole blocks may repeat their numbers and strings; a stray second row for a trial does not count.
        stray = again & (again.groupby(frame["participant"]).transform("mean") < 0.25)
        again = stray | (trial == trial.shift()).all(axis=1)
        frame, order = frame[~again], order[~again]
        restarts = frame.duplicated(["participant", "trial"]).groupby(frame["participant"]).transform("any")
        order["trial"] = frame["trial"].mask(restarts, 0)
        notes = dropped(again, "a further row for the same trial")
        if restarts.any():
            who = listing(frame["participant"][restarts].unique())
            notes.append(f"Trial numbers repeat, so the rows' order is the order of presentation for {who}.")
    return frame.loc[order.sort_values(list(order), kind="stable").index], notes
