"""Conditions on rows, as `--where` takes them."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from .cells import identifiers, is_missing, numbers
from .errors import InputError
from .labels import as_list, listing, natural_order
from .table import Table

type Where = Iterable[str] | str | None

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNONYMS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Condition:
    """COLUMN=A,B or COLUMN!=A,B, or an inequality with a number."""

    column: str
    relation: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{self.value}"

    @property
    def is_inequality(self) -> bool:
        return self.relation in _ORDERINGS

    @property
    def bound(self) -> float:
        return float(self.value)

    def compare(self, values: pd.Series, scale: float = 1.0) -> pd.Series:
        """Where numbers meet the inequality, its bound multiplied by `scale`."""
        return _ORDERINGS[self.relation](values, self.bound * scale)

    def holds(self, table: Table, text: pd.Series) -> pd.Series:
        """Where a column meets the condition. Letter case does not matter, and true is 1."""
        if self.is_inequality:
            return self.compare(numbers(table, text))
        items = pd.Series([self.value, *self.value.split(",")], dtype="str").str.strip(" '\"")
        found = _comparable(text).isin(_comparable(items))
        found |= _comparable(text).str.replace(",", ".").isin(items[items.str.fullmatch(r"-?\d+\.\d+")])
        if not self.value:
            found |= is_missing(text)
        return found == (self.relation == "=")


def parse_conditions(where: Where) -> list[Condition]:
    conditions = []
    for item in as_list(where):
        match = re.fullmatch(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*", item)
        if not match:
            raise InputError(
                f"--where {item!r}: write COLUMN=VALUE, COLUMN=A,B, COLUMN!=VALUE or COLUMN>=NUMBER."
            )
        condition = Condition(match[1], match[2].replace("==", "="), match[3])
        if condition.is_inequality and not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", match[3]):
            raise InputError(
                f"--where {item!r}: {match[3]!r} is not a number. Give one bound for each --where."
            )
        conditions.append(condition)
    return conditions


def checked_match(condition: Condition, table: Table, text: pd.Series) -> tuple[pd.Series, list[str]]:
    """`condition.holds`, refusing a filter that keeps nothing and noting values that no row has."""
    passed = condition.holds(table, text)
    if not passed.any():
        held = listing(natural_order(text.unique()))
        raise InputError(f"{table.name}: no row has {condition}. The column holds {held}.")
    if condition.is_inequality or not condition.value or (text == condition.value).any():
        return passed, []
    distinct = text.drop_duplicates()
    items = [Condition(condition.column, "=", item) for item in condition.value.split(",")]
    unseen = [item.value for item in items if not item.holds(table, distinct).any()]
    return passed, [f"No row has {condition.column} {listing(unseen)}, named in --where."] if unseen else []


def _comparable(text: pd.Series) -> pd.Series:
    return identifiers(text).str.lower().replace(_SYNONYMS)
