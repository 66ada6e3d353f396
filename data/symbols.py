"""How a string divides into symbols: single characters, or whole tokens such as city names."""

from collections.abc import Iterable

from .errors import InputError

MAX_SYMBOLS = 1000
_PUNCTUATION = "-,;|_/."


def choose_separator(strings: Iterable[str]) -> str:
    """A space if the strings are written with spaces, and "" (each character a symbol) if not."""
    distinct = sorted(set(strings))
    fix = "give --separator with what divides the symbols, or --separator '' if each character is one"
    characters = set("".join(distinct))
    for mark in characters.intersection(_PUNCTUATION):
        example = next(string for string in distinct if mark in string)
        raise InputError(f"'{mark}' in '{example}' could be a symbol or a separator; {fix}")
    spaced = [string for string in distinct if len(string.split()) > 1]
    if 0 < len(spaced) < len(distinct) / 2:
        raise InputError(f"'{spaced[0]}' has a space but most strings have none; {fix}")
    return " " if spaced else ""


def split_symbols(string: str, separator: str) -> tuple[str, ...]:
    """The symbols of one string. Spaces around a token do not count."""
    parts = string.split(separator.strip() or None) if separator else string
    symbols = tuple(filter(None, map(str.strip, parts)))
    if not 0 < len(symbols) <= MAX_SYMBOLS:
        raise InputError(f"'{string[:30]}' has {len(symbols)} symbols; a string may have 1 to {MAX_SYMBOLS}")
    return symbols
