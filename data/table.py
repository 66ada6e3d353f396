"""The reader behind every table: files, folders and DataFrames as text that remembers its file and row."""

import glob
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from . import limits
from .errors import InputError
from .formats import SUFFIXES, Sheet, Wanted, file_suffix, frame_sheet, read_sheet
from .labels import listing, natural_key, normal_name

type Source = str | os.PathLike[str] | pd.DataFrame | Iterable[str | os.PathLike[str] | pd.DataFrame]


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, under normal names. A cell is NaN only where its file lacks the column."""

    cells: pd.DataFrame
    origin: pd.DataFrame  # file, stem, row and decimal (the mark that the format suggests), by the same index
    header: Mapping[str, str]  # normal name -> name as written, for every column of every file
    name: str  # the files, for messages
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, column: str) -> bool:
        return normal_name(column) in self.cells

    def rows(self, which: pd.Series | pd.Index) -> "Table":
        """The rows that a mask or an index picks."""
        return replace(self, cells=self.cells.loc[which], origin=self.origin.loc[which])

    def place(self, index: int) -> str:
        return f"{self.origin.at[index, 'file']}, row {self.origin.at[index, 'row']}"

    def lacks(self, column: str, advice: str) -> InputError:
        """The error for a missing column."""
        parts = (
            f"{self.name}: no column {column!r}.",
            advice,
            f"Columns: {listing(self.header.values(), 40)}.",
        )
        return InputError(" ".join(filter(None, parts)))

    def require(self, column: str, advice: str = "") -> None:
        if not self.has(column):
            raise self.lacks(column, advice)

    def text(self, column: str, *, lenient: bool = False) -> pd.Series:
        """A column under its written name. Unless lenient, every file with rows must have it."""
        self.require(column)
        text = self.cells[normal_name(column)].rename(self.header.get(normal_name(column), column))
        if not lenient and (absent := text.isna()).any():
            file = self.origin.at[absent.idxmax(), "file"]
            raise InputError(f"{file}: no column {text.name!r}, which the other files have.")
        return text.fillna("")

    def refuse(self, wrong: pd.Series, values: pd.Series, cause: str) -> None:
        """Stop at the first wrong value, if there is one."""
        if wrong.any():
            first, more = wrong.idxmax(), int(wrong.sum()) - 1
            value = str(values[first])[:60]
            others = f" ({more:,} more like it.)" if more else ""
            raise InputError(f"{self.place(first)}: {values.name} {value!r} {cause}{others}")

    def refuse_blank(self, blank: pd.Series, values: pd.Series, advice: str = "") -> None:
        """Stop at the first row that lacks a value it needs."""
        self.refuse(
            blank, values, f"is blank. {advice or 'Fill it in, or leave such rows out with --where.'}"
        )


def read_table(source: Source, wanted: Wanted) -> Table:
    """Read the wanted columns of every source. Files are taken in the natural order of their paths."""
    sheets: dict[str, Sheet] = {}
    stems, rows = {}, 0
    for name, (stem, item) in _expand(source).items():
        is_frame = isinstance(item, pd.DataFrame)
        sheets[name] = frame_sheet(item, name, wanted) if is_frame else read_sheet(item, wanted)
        stems[name] = stem
        rows += len(sheets[name].cells)
        limits.check_limit(rows, limits.ROWS, "rows", name)
    filled = {name: sheet for name, sheet in sheets.items() if len(sheet.cells)}
    if not filled:
        raise InputError(f"{listing(sheets, 3)}: no rows under a header.")
    empty = [name for name in sheets if name not in filled]
    origins = [
        pd.DataFrame({"row": sheet.cells.index, "file": name, "stem": stems[name], "decimal": sheet.decimal})
        for name, sheet in filled.items()
    ]
    origin = pd.concat(origins, ignore_index=True)
    return Table(
        cells=pd.concat([sheet.cells for sheet in filled.values()], ignore_index=True).reindex(origin.index),
        origin=origin.astype(dict.fromkeys(("file", "stem", "decimal"), "category")),
        header={normal_name(column): column for sheet in filled.values() for column in sheet.header},
        name=listing(filled, 2),
        notes=(f"Skipped as empty: {listing(empty)}.",) if empty else (),
    )


def column_names(source: Source) -> list[str]:
    """The names of a table's columns, in the normal form that the readers use."""
    known = ("participant", "trial", "target", "response", "string", "rating")
    return list(read_table(source, Wanted(known)).header)


def with_notes(frame: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    """A reader's result: a fresh index, and its notes both logged and in `attrs`."""
    frame = frame.reset_index(drop=True)
    frame.attrs["notes"] = list(notes)
    for note in frame.attrs["notes"]:
        logging.getLogger("seqbayes").info(note)
    return frame


def _expand(source: Source) -> dict[str, tuple[str, Path | pd.DataFrame]]:
    """Each source by its name in messages, with the short name that can stand for a participant."""
    items = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    if not items:
        raise InputError("No file was given.")
    frames = [item for item in items if isinstance(item, pd.DataFrame)]
    found = (path for item in items if not isinstance(item, pd.DataFrame) for path in _files(Path(item)))
    paths = sorted({path.resolve(): path for path in found}.values(), key=lambda path: natural_key(str(path)))
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(stems)) < len(stems):  # sub-01/log.csv, sub-02/log.csv
        stems = [f"{path.resolve().parent.name}/{stem}" for path, stem in zip(paths, stems, strict=True)]
    named = {str(path): (stem, path) for path, stem in zip(paths, stems, strict=True)}
    return named | {
        "the DataFrame" if len(frames) == 1 else f"DataFrame {number}": (str(number), frame)
        for number, frame in enumerate(frames, start=1)
    }


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = [
            file
            for file in path.iterdir()
            if file.is_file()
            and file_suffix(file) in SUFFIXES
            and not file.name.lower().startswith((".", "~$", "readme"))
        ]
        if not files:
            raise InputError(f"{path}: this folder holds no {listing(SUFFIXES)} file.")
        return files
    files = [path] if path.exists() else [Path(match) for match in glob.glob(str(path))]
    if not files:
        raise InputError(f"{path}: no such file or folder.")
    return files
