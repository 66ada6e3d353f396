"""Cells of text as numbers, answers, labels and covariates."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from .labels import listing, natural_order
from .table import Table

# Letter case matters for labels: 'na' is a syllable.
_NO_LABEL = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "undefined", "[]")
_NO_VALUE = (*(word.lower() for word in _NO_LABEL), "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}")
_PLAIN = r"(?i)[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf)"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"
_YES = ("1", "+1", "yes", "y", "true", "t")
_NO = ("0", "-1", "no", "n", "false", "f")


def is_missing(text: pd.Series) -> pd.Series:
    """Where a number or an answer is left blank, in any of the usual ways."""
    return text.str.lower().isin(_NO_VALUE)


def identifiers(text: pd.Series) -> pd.Series:
    """Text as written, except that '3.0' is '3'. So '007' and '7' differ, and 'NA' is a name."""
    return text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def labels(text: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """Locations or keys; NaN where blank, unless the word for blank is a known label."""
    return identifiers(_first_listed(text)).mask(text.isin(set(_NO_LABEL) - set(known)))


def natural_rank(text: pd.Series) -> pd.Series:
    """Each label's place in the natural order of the labels."""
    return text.map({label: rank for rank, label in enumerate(natural_order(text.unique()))})


def numbers(table: Table, text: pd.Series, strict: pd.Series | bool = True) -> pd.Series:
    """Floats, NaN where blank. Anything else is refused in the strict rows, and NaN in the rest."""
    blank = is_missing(text)
    clean = text.mask(blank, "")
    if (~blank & (~clean.str.fullmatch(_PLAIN) | clean.str.fullmatch(_GROUPED.format(".")))).any():
        clean = (
            _first_listed(clean).str.replace("\N{MINUS SIGN}", "-").str.replace(r"\s*%$", "e-2", regex=True)
        )
        clean = clean.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
        files = clean.groupby(table.origin["file"].loc[text.index], observed=True)
        clean = files.transform(lambda cells: _with_decimal_point(table, cells.rename(text.name)))
    valid = clean.str.fullmatch(_PLAIN)
    table.refuse(~valid & ~blank & strict, text, "is not a number.")
    return clean.where(valid).astype("float64[pyarrow]").astype("float64").rename(text.name)


def whole_numbers(table: Table, text: pd.Series, strict: pd.Series | bool = True) -> pd.Series:
    """As `numbers`, for counts, trial numbers and ratings."""
    values = numbers(table, text, strict)
    wrong = values.notna() & ~((values % 1 == 0) & (values.abs() < 2**53))
    table.refuse(wrong & strict, text, "is not a whole number.")
    return values.mask(wrong)


def probabilities(table: Table, text: pd.Series, strict: pd.Series | bool = True) -> pd.Series:
    """As `numbers`, from 0 to 1, written as 0.25, 25% or 1/4."""
    fraction = text.str.fullmatch(r"\d+\s*/\s*[1-9]\d*")
    values = numbers(table, text.mask(fraction, text.str.replace(r"\s*/.*", "", regex=True)), strict)
    values /= text.str.replace(r".*/\s*", "", regex=True).where(fraction, "1").astype("float64")
    table.refuse(((values < 0) | (values > 1 + 1e-9)) & strict, text, "is not a probability from 0 to 1.")
    return values


def booleans(
    table: Table, text: pd.Series, words: Mapping[str, bool] | None = None, advice: str = "Code it as 1/0."
) -> pd.Series:
    """Nullable booleans from yes/no, y/n, true/false, 1/0, 1/-1 or the further `words`."""
    words = {word.lower(): value for word, value in (words or {}).items()}
    coding = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False) | words
    answers = identifiers(_first_listed(text)).str.lower().str.replace("\N{MINUS SIGN}", "-")
    seen = natural_order(answers[~is_missing(text)].unique())
    cause = f"is neither yes nor no (the column holds {listing(seen)}). {advice}"
    table.refuse(~answers.isin(list(coding)) & ~is_missing(text), text, cause)
    for one, other in (("0", "-1"), ("f", "n"), ("f", "y")):  # a code for a miss, or a pair of keys
        if {one, other} <= set(seen) - set(words):
            table.refuse(answers == other, text, f"is ambiguous beside {one!r}. {advice}")
    return answers.map(coding).astype("boolean")


def covariate(table: Table, text: pd.Series, *, strict: bool = False) -> pd.Series:
    """A column of unknown kind: numbers if all of it is, else text. NaN where blank.

    If strict, a stray word among many numbers is refused, since it would turn a measure into categories.
    """
    blank = is_missing(text)
    is_number = text[~blank].drop_duplicates().str.fullmatch(r"(?i)[+-]?\d*[.,]?\d+(?:e[+-]?\d+)?")
    numeric = is_number.any() and (is_number.all() or (strict and is_number.mean() > 0.9))
    if numeric and not text.str.match(r"0\d|\d{16,}$").any():  # not codes, which a number would change
        values = numbers(table, text)
        return values.astype(np.int64) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values
    return text.mask(text == "")


def _first_listed(text: pd.Series) -> pd.Series:
    """PsychoPy logs all of a trial's keys and times as "['s', 'd']" and "[0.4, 0.9]"."""
    if not text.str.startswith("[").any():
        return text
    return text.str.replace(r"""^\[\s*(?:'([^']+)'|"([^"]+)"|([^,\]]+)).*\]$""", r"\1\2\3", regex=True)


def _with_decimal_point(table: Table, cells: pd.Series) -> pd.Series:
    """One file's column with its decimal mark as a point and no thousands marks."""
    marked = cells[cells.str.fullmatch(r"(?i)[+-]?[\d.,]*[.,]\d+(?:e[+-]?\d+)?")]
    grouped = marked.str.fullmatch(_GROUPED.format(",")) | marked.str.fullmatch(_GROUPED.format("."))
    marks = set(marked[~grouped].str.replace(r".*([.,]).*", r"\1", regex=True).unique())
    if not marks and len(marked):  # only the likes of 1,234
        used = "," if "," in marked.iloc[0] else "."
        expected = table.origin.at[marked.index[0], "decimal"]
        # 845 beside 1,234 speaks for thousands, but not beside 523,125.
        hundreds = cells.str.fullmatch(r"\d{3}").any() and not marked.str.match(r"\d{3}").any()
        if (used == expected) if hundreds else (used == "," != expected):
            cause = "could have a decimal mark or a thousands mark. Save the numbers without thousands marks."
            table.refuse(grouped, marked, cause)
        marks = {expected if hundreds else used}
    if len(marks) == 1:
        thousands = "." if marks == {","} else ","
        has_groups = cells.str.fullmatch(_GROUPED.format(thousands) + r"(?:[.,]\d+)?")
        cells = cells.mask(has_groups, cells.str.replace(thousands, ""))
    return cells.str.replace(",", ".")
