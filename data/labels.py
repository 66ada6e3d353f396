"""Names and labels as people write them."""

import re
from collections.abc import Iterable, Mapping

from .errors import InputError

type Pairs = Mapping[str, object] | Iterable[str] | str


def normal_name(name: object) -> str:
    """A column's name without case or punctuation: 'RT (ms)' is 'rt_ms'."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def natural_key(label: str) -> tuple[float, list[str | int], str]:
    """Sorts numbers by value, and 'p2' before 'p10'."""
    value = float(label) if re.fullmatch(r"[+-]?\d+(\.\d+)?", label) else float("inf")
    parts = re.split(r"(\d{1,18})", label.casefold())
    return value, [int(part) if index % 2 else part for index, part in enumerate(parts)], label


def natural_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels, sorted naturally."""
    return sorted(set(labels), key=natural_key)


def listing(labels: Iterable[object], most: int = 8) -> str:
    """The first few labels, for a message."""
    shown = [text if len(text) <= 120 else f"{text[:20]}...{text[-97:]}" for text in map(str, labels)]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    """'1 row', '2 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_list(items: Iterable[str] | str | None) -> list[str]:
    """One string, several or none, as a list."""
    return [items] if isinstance(items, str) else [] if items is None else [str(item) for item in items]


def split_items(items: Iterable[str] | str | None) -> list[str]:
    """Items given one by one, with commas between them, or both."""
    return [part.strip() for item in as_list(items) for part in item.split(",") if part.strip()]


def as_pairs(pairs: Pairs | None, option: str) -> dict[str, str]:
    """A mapping, from itself or from 'NAME=VALUE' items."""
    if isinstance(pairs, Mapping):
        if not any("=" in str(value) for value in pairs.values()):
            return {str(name).strip(): str(value).strip() for name, value in pairs.items()}
        pairs = [f"{name}={value}" for name, value in pairs.items()]  # s=0,d=1, split at its first sign
    found: dict[str, str] = {}
    for item in split_items(pairs):
        name, _, value = (part.strip() for part in item.rpartition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, not {item!r}.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name!r} two values, {found[name]!r} and {value!r}.")
    return found
