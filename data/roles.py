"""Which column plays which role, and the columns that every kind of table shares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from .cells import booleans, covariate, identifiers
from .errors import InputError
from .filters import Condition, checked_match
from .labels import Pairs, as_pairs, counted, listing, normal_name
from .table import Table

FILE_NAME = "filename"  # --column participant=filename
_PARTICIPANT = ("participant", "participant_id", "subject", "subject_id", "subject_nr", "subj")
_LIKE_PARTICIPANT = re.compile(r"id|pp|ppt|pid|sid|sub|person|observer|(participant|subj|prolific|worker).*")


@dataclass(frozen=True)
class Roles:
    """A role's column has the role's own name unless the user named another."""

    known: tuple[str, ...]
    named: Mapping[str, str]

    @classmethod
    def of(cls, known: Sequence[str], column: Pairs | None) -> "Roles":
        named = {normal_name(role): name for role, name in as_pairs(column, "--column").items()}
        if unknown := [role for role in named if role not in known]:
            raise InputError(f"--column: no role {unknown[0]!r} here. Roles: {listing(known, 40)}.")
        return cls(tuple(known), named)

    def column(self, name: str) -> str:
        """The column behind a role; any other name is itself a column."""
        return self.named.get(normal_name(name), name)

    def role(self, name: str) -> str | None:
        """The role behind a role's or a column's name."""
        key = normal_name(name)
        playing = (role for role, column in self.named.items() if normal_name(column) == key)
        return key if key in self.named else next(playing, key if key in self.known else None)

    def wanted(self, *others: str | None) -> tuple[str, ...]:
        """Every column that the roles or the other names could need."""
        parts = [part.strip() for name in self.named.values() for part in (name, *name.split("+"))]
        aliases = _PARTICIPANT if "participant" in self.known and "participant" not in self.named else ()
        return (*map(self.column, self.known), *aliases, *(self.column(n) for n in others if n), *parts)

    def has(self, table: Table, role: str) -> bool:
        """Whether the role is filled, by a column that was not given to another role."""
        return role in self.named or (table.has(role) and self.role(role) == role)

    def text(self, table: Table, name: str, *, lenient: bool = False) -> pd.Series:
        """A role's or a column's cells. 'session+block' joins two columns."""
        column = self.column(name)
        if normal_name(name) == "participant":
            column = self._participant_column(table)
        if column == FILE_NAME and not table.has(column):
            return table.origin["stem"].astype("str").rename(name)
        if "+" in column and not table.has(column):
            first, *rest = (identifiers(table.text(part, lenient=lenient)) for part in column.split("+"))
            return first.str.cat(rest, sep="-")
        table.require(column, f"Name it with --column {name}=NAME." if name in self.known else "")
        return table.text(column, lenient=lenient)

    def has_participants(self, table: Table) -> bool:
        return "participant" in self.named or self._participant_column(table) != FILE_NAME

    def participants(self, table: Table) -> tuple[pd.Series, list[str]]:
        """Each row's participant, from a column or else from the file's name."""
        ids = identifiers(self.text(table, "participant"))
        table.refuse_blank(ids == "", ids, f"Fill it in, or give --column participant={FILE_NAME}.")
        single = ids.drop_duplicates(keep=False)
        summary = single.str.fullmatch(r"(?i)(grand )?(totals?|sum|mean|average):?")
        table.refuse(summary, single, "looks like a row of totals. Remove it, or leave it out with --where.")
        column, notes = self._participant_column(table), []
        likely = [written for name, written in table.header.items() if _LIKE_PARTICIPANT.fullmatch(name)]
        if likely and not self.has_participants(table) and ids.nunique() == 1:
            raise InputError(
                f"{table.name}: no column 'participant'. Give --column participant={likely[0]} "
                f"if that is it, or participant={FILE_NAME} if the file is one person's."
            )
        if column != "participant":
            source = "the file's name" if column == FILE_NAME else f"column {column!r}"
            notes.append(f"The participant is {source}.")
        distinct = ids.drop_duplicates()
        if len(alike := distinct[distinct.str.lower().duplicated(keep=False)]):
            notes.append(
                f"Taken as different participants, though only letter case differs: {listing(alike)}."
            )
        return ids, notes

    def filtered(self, table: Table, conditions: Iterable[Condition]) -> tuple[Table, list[str]]:
        """The rows that meet every condition, and a count of the rest."""
        notes, before = [], table
        for condition in conditions:
            passed, unseen = checked_match(condition, table, self.text(table, condition.column, lenient=True))
            notes += unseen + dropped(~passed, f"not {condition}")
            table = table.rows(passed)
        return table, notes + unused_files(before, table)

    def heldout(self, table: Table, holdout: str | None, needed: pd.Series | bool = True) -> pd.Series:
        """Where the `holdout` column is 1."""
        if holdout is None:
            return pd.Series(False, index=table.cells.index)
        text = self.text(table, holdout)
        flags = booleans(table, text, advice="--holdout names a column of 0 and 1.")
        table.refuse_blank(flags.isna() & needed, text, "--holdout needs 0 or 1 on every row.")
        return flags.fillna(False).astype(bool)

    def kept(self, table: Table, keep: Iterable[str], taken: Iterable[str]) -> dict[str, pd.Series]:
        """The user's further columns, other than those that the result has already."""
        names = [name for name in keep if name not in set(taken)]
        return {name: covariate(table, self.text(table, name), strict=True) for name in names}

    def _participant_column(self, table: Table) -> str:
        return self.named.get("participant") or next(filter(table.has, _PARTICIPANT), FILE_NAME)


def dropped(rows: pd.Series, reason: str) -> list[str]:
    """A note that counts dropped rows, if there are any."""
    return [f"Dropped {counted(int(rows.sum()), 'row')}: {reason}."] if rows.any() else []


def unused_files(before: Table, after: Table) -> list[str]:
    """A note that names the files of which no row is left."""
    left = set(after.origin["file"].unique())
    unused = [file for file in before.origin["file"].unique() if file not in left]
    return [f"No row is used from {listing(unused)}."] if unused else []


def key_text(values: pd.Series) -> pd.Series:
    """A key column as text, so that it matches between tables whatever type each gave it."""
    return identifiers(values.astype("str").fillna(""))
