"""Atomic writes, and CSV in which users' text stays text."""

import os
import uuid
from pathlib import Path
from typing import IO

import pandas as pd

_FORMULA = r"['\s]*[=+\-@]"
_NUMBER = r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def write_bytes(content: bytes, path: str | os.PathLike[str]) -> None:
    """Write a file whole or not at all, making its folder if need be."""
    path = Path(path)
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, destination: str | os.PathLike[str] | IO[str]) -> None:
    """Write a table at full precision, without its index, to a path (atomically) or a text stream."""
    text = csv_text(frame)
    if isinstance(destination, str | os.PathLike):
        write_bytes(text.encode(), destination)
    else:
        destination.write(text)


def csv_text(frame: pd.DataFrame) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, _escape(frame.iloc[:, position]))
    return safe.to_csv(index=False, header=list(_escape(pd.Series(frame.columns))), lineterminator="\n")


def unescape(text: pd.Series) -> pd.Series:
    """Remove the apostrophe that `csv_text` adds."""
    escaped = text.str.match(f"'{_FORMULA}")
    return text.mask(escaped, text[escaped].str.removeprefix("'")) if escaped.any() else text


def _escape(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)
