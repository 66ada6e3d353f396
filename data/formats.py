"""One file or DataFrame as columns of text: the formats, and where the header is."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from . import limits
from .errors import InputError
from .export import unescape
from .labels import listing, normal_name

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_REMARKS = ("# ", "```")
_HEADING = r"(training|test)(_.*)?|strings|items?|stimul(us|i)|words?|sequences?"


@dataclass(frozen=True)
class Wanted:
    """The columns to read. They also tell the header from a title above it."""

    names: tuple[str, ...]
    others: bool = False  # read every other named column too
    lines: str | None = None  # the column that a .txt file with no header holds

    def hits(self, row: Sequence[str]) -> int:
        return len({normal_name(cell) for cell in row} & {normal_name(name) for name in self.names})


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of one file under their normal names, indexed by row number."""

    cells: pd.DataFrame
    header: tuple[str, ...]
    decimal: str = "."  # the decimal mark that the format suggests


def file_suffix(path: Path) -> str:
    """The suffix that gives the format, under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """A UTF-8 file's text, unpacked if its name ends in .gz."""
    try:
        return _read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8' or .xlsx)."
        ) from None


def read_sheet(path: Path, wanted: Wanted) -> Sheet:
    """Read a file in the format that its name gives; delimited text by default."""
    readers: dict[str, Callable[[Path, Wanted], Sheet]] = {
        ".xlsx": _workbook,
        ".parquet": _parquet,
        ".json": _json,
    }
    if file_suffix(path) in (".xls", ".ods", ".mat", ".rds", ".sav", ".psydat"):
        raise InputError(f"{path}: this format is not read. Save it as .csv or .xlsx.")
    return readers.get(file_suffix(path), _delimited)(path, wanted)


def frame_sheet(frame: pd.DataFrame, name: str, wanted: Wanted) -> Sheet:
    """A DataFrame's columns, and any wanted levels of its index; rows count from 1."""
    limits.check_limit(len(frame), limits.ROWS, "rows", name)
    levels = [level for level in frame.index.names if level not in frame and wanted.hits([str(level)])]
    frame = (frame.reset_index(levels) if levels else frame).set_axis(range(1, len(frame) + 1))
    header = [str(column) for column in frame.columns]
    picked = _pick(header, wanted, name)
    cells = pd.DataFrame({key: _as_text(frame.iloc[:, at]) for key, at in picked.items()}, index=frame.index)
    return Sheet(cells, tuple(header))


def _read_bytes(path: Path) -> bytes:
    limits.check_limit(path.stat().st_size, limits.FILE_BYTES, "bytes", str(path))
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(limits.FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: a damaged gzip file ({error}).") from None
    limits.check_limit(len(content), limits.FILE_BYTES, "bytes", str(path))
    return content


def _delimited(path: Path, wanted: Wanted) -> Sheet:
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8 CSV.")
    csv.field_size_limit(limits.FILE_BYTES)  # jsPsych logs hold whole pages and recordings
    stream = io.StringIO(text, newline="")
    top = list(islice(stream, _HEADER_WITHIN))

    def fit(delimiter: str) -> tuple[int, int]:
        return _find_header(list(csv.reader(top, delimiter=delimiter, skipinitialspace=True)), wanted)[1]

    delimiter = max(_DELIMITERS, key=fit)
    if wanted.lines and not fit(delimiter)[0] and file_suffix(path) not in (".csv", ".tsv"):
        return _plain_lines(path, text, wanted.lines)
    reader = csv.reader(chain(top, stream), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        sheet = _from_rows(reader, str(path), wanted)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: unbalanced quotation marks ({error}).") from None
    cells = pd.DataFrame({key: unescape(column) for key, column in sheet.cells.items()}, sheet.cells.index)
    return Sheet(cells, sheet.header, "," if delimiter == ";" else ".")


def _plain_lines(path: Path, text: str, column: str) -> Sheet:
    lines = _tidy(pd.Series(text.splitlines(), dtype="str"))
    limits.check_limit(len(lines), limits.ROWS, "rows", str(path))
    lines = lines.set_axis(lines.index + 1).str.replace(r'^"(.*)"$', r"\1", regex=True)
    lines = lines[(lines != "") & ~lines.str.startswith(_REMARKS)]
    if len(lines) and re.fullmatch(_HEADING, normal_name(lines.iloc[0])):
        raise InputError(
            f"{path}, row {lines.index[0]}: {lines.iloc[0]!r} looks like a heading. "
            f"Remove it, or make the first line {column!r}."
        )
    if (tabular := lines.str.contains(r"[,;\t]")).any():
        raise InputError(
            f"{path}, row {tabular.idxmax()}: several columns, but none is headed {column!r}. "
            f"Name it with --column {column}=NAME, or put one {column} on each line."
        )
    return Sheet(lines.to_frame(normal_name(column)), (column,))


def _workbook(path: Path, wanted: Wanted) -> Sheet:
    import openpyxl

    content = io.BytesIO(_read_bytes(path))
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
        limits.check_limit(unpacked, limits.FILE_BYTES, "bytes", str(path))
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)

        def rows(title: str) -> Iterator[list[str]]:
            book[title].reset_dimensions()  # some programs record the wrong extent
            return ([_cell_text(cell) for cell in row] for row in book[title].iter_rows(values_only=True))

        fits = {
            sheet.title: _find_header(list(islice(rows(sheet.title), _HEADER_WITHIN)), wanted)[1][0]
            for sheet in book.worksheets
        }
        best = [title for title, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1 and fits[best[0]]:
            raise InputError(f"{path}: sheets {listing(best)} all look like the table. Save each as a file.")
        return _from_rows(rows(best[0]), str(path), wanted)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: not a readable .xlsx workbook ({error}).") from None


def _parquet(path: Path, wanted: Wanted) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(_read_bytes(path)))
        limits.check_limit(file.metadata.num_rows, limits.ROWS, "rows", str(path))
        return frame_sheet(file.read().to_pandas(ignore_metadata=True), str(path), wanted)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None


def _json(path: Path, wanted: Wanted) -> Sheet:
    try:
        records = json.loads(read_text(path).strip() or "[]")
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}).") from None
    if isinstance(records, dict):  # jsPsych's DataCollection
        records = records.get("trials")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: expected a JSON list with one object a trial, as jsPsych saves.")
    return frame_sheet(pd.DataFrame(records, dtype=object), str(path), wanted)


def _find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, tuple[int, int]]:
    """The first row with the most wanted names, and its fit: those names, then its filled cells."""
    fits = [(wanted.hits(row), sum(bool(cell.strip()) for cell in row)) for row in rows] or [(0, 0)]
    best = max(fits)
    at = next(at for at, fit in enumerate(fits) if (fit[0] == best[0] if best[0] else fit == best))
    return at, fits[at]


def _from_rows(rows: Iterable[list[str]], name: str, wanted: Wanted) -> Sheet:
    rows = iter(rows)
    top = list(islice(rows, _HEADER_WITHIN)) or [[]]
    at, _ = _find_header(top, wanted)
    header = [cell.strip() for cell in top[at]]
    picked = _pick(header, wanted, name)
    width = max((position + 1 for position, cell in enumerate(header) if cell), default=0)
    positions, numbers, kept = list(picked.values()), [], []
    for number, row in enumerate(chain(top[at + 1 :], rows), start=at + 2):
        if row == top[at] or not any(map(str.strip, row)):  # joined files repeat their header
            continue
        if row[0].startswith(_REMARKS) and not any(row[1:]):
            continue
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(
                f"{name}, row {number}: more cells than the header's {width}. "
                "Name every column, and quote any cell that holds the separator."
            )
        row += [""] * (width - len(row))
        numbers.append(number)
        kept.append(tuple(map(row.__getitem__, positions)))
        if number > limits.ROWS:
            limits.check_limit(number, limits.ROWS, "rows", name)
    cells = pd.DataFrame(kept, index=numbers, columns=list(picked), dtype="str")
    stripped = {key: _tidy(column) for key, column in cells.items()}
    return Sheet(pd.DataFrame(stripped, index=numbers), tuple(filter(None, header)))


def _pick(header: Sequence[str], wanted: Wanted, name: str) -> dict[str, int]:
    """Each wanted column's position. Among names that differ only in form, the exact one wins."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        if not re.fullmatch(r"|unnamed_\d+", key := normal_name(cell)):
            positions.setdefault(key, []).append(position)
    picked = {key: found[0] for key, found in positions.items()} if wanted.others else {}
    for column in wanted.names:
        found = positions.get(normal_name(column), [])
        found = [position for position in found if header[position] == column] or found
        if len(found) > 1:
            raise InputError(f"{name}: {len(found)} columns are headed {column!r}. Rename all but one.")
        if found:
            picked[normal_name(column)] = found[0]
    return picked


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":  # the shortest text that gives the same number
        text = pd.Series(pa.array(column).cast(pa.string()), index=column.index, dtype="str")
    elif column.dtype == object or column.dtype == "category":
        text = column.astype(object).map(_cell_text, na_action="ignore").astype("str")
    else:
        text = column.astype("str")
    return _tidy(text.fillna(""))


def _tidy(text: pd.Series) -> pd.Series:
    """Without surrounding spaces or invisible marks, and with one code for each accented letter."""
    if text.str.isascii().all():
        return text.str.strip()
    return text.str.replace("[\u200b\ufeff]", "", regex=True).str.strip().str.normalize("NFC")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, bool):  # what a spreadsheet made of the text TRUE
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)
