"""The sizes past which input is refused."""

from .errors import InputError

FILE_BYTES = 500_000_000  # one file, unpacked
ROWS = 5_000_000  # all files of one table
LOCATIONS = 16
DEADLINE = 100  # steps, after which a trial ends
STATES = 1024
CELLS = 50_000_000  # numbers in all of a study's transition matrices, and in its contexts
STRING_LENGTH = 1000  # characters


def check_limit(count: int, limit: int, what: str, place: str) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"{place}: too many {what} ({count:,}); the limit is {limit:,}.")
