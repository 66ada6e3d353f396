"""A guard for commands that write one file."""

import tempfile
from pathlib import Path

from .errors import InputError


def check_writable(out: str | Path, overwrite: bool) -> None:
    """Refuse, before any work, a path that cannot be written or that holds a file already."""
    path = Path(out)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give --out the name of a file.")
    if path.is_file() and not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or pass --overwrite.")
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
