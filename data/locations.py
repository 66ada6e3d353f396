"""Keys, targets and responses as locations."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from .errors import InputError
from .labels import Pairs, as_pairs, listing, natural_order, split_items
from .table import Table

OTHER_KEY = "other"


def respell(values: pd.Series, spellings: Iterable[str]) -> pd.Series:
    """Labels in the letter case of the given spellings, the first of which counts."""
    spelling = {label.lower(): label for label in reversed(list(spellings))}
    return values.str.lower().map(spelling).astype("str").fillna(values)


def apply_keys(keys: Pairs, target: pd.Series, response: pd.Series) -> tuple[pd.Series, pd.Series, str]:
    """Turn keys into locations, in the responses and in targets that are written as keys."""
    targets = natural_order(target.dropna().unique())
    mapping = {key.lower(): location for key, location in _key_map(keys, targets).items()}
    locations = {location.lower() for location in mapping.values()}
    shown = {label.lower() for label in targets}
    if shown & set(mapping) and not shown <= locations:
        target = target.str.lower().map(mapping).astype("str").fillna(target)
    pressed = response.str.lower()
    if pressed.isin(list(mapping)).any():
        # A key that merely has a mapped location's name is not that location.
        unmapped = response.where(response.isna() | pressed.isin(list(shown - locations)), OTHER_KEY)
        response = pressed.map(mapping).astype("str").fillna(unmapped)
    pairs = listing((f"{key}={location}" for key, location in mapping.items()), 16)
    return target, response, f"Keys are locations: {pairs}."


def check_coding(table: Table, target: pd.Series, response: pd.Series) -> None:
    """Refuse responses that are evidently coded otherwise than the targets."""
    given = response.notna() & target.notna()
    targets, target, response = target.dropna().unique(), target[given], response[given]
    if not given.any():
        return
    foreign = ~response.isin(targets)
    # A guesser may be wrong often, but not so regularly or for so long.
    regular = response.groupby([target, response]).size().groupby(level=0).max().sum() > 0.75 * len(target)
    telling = len(target) >= (max(8, 2 * len(targets)) if regular else 50 * len(targets))
    never_right = telling and (response == target).mean() < 0.4 / len(targets)
    if never_right or (foreign.mean() > 0.5 and len(target) >= (2 if foreign.all() else 10)):
        raise InputError(
            f"{table.name}: responses ({listing(natural_order(response.unique()))}) hardly ever equal "
            f"targets ({listing(natural_order(targets))}). Map keys to locations, as in --keys s=0,d=1; "
            "if the column says right or wrong, use --column correct=NAME."
        )


def match_symbols(targets: Iterable[str], symbols: Sequence[str], place: str) -> dict[str, int]:
    """The symbols' indices by lower-case label, in the coding that the targets use.

    That is the symbols' names if it can be, or else their positions counted from 0 or from 1.
    """
    seen = {target.lower() for target in targets}
    by_name = {symbol.lower(): index for index, symbol in enumerate(symbols)}
    codings = [by_name, *({str(index + first): index for index in by_name.values()} for first in (0, 1))]
    fitting = [coding for coding in codings if seen <= set(coding)]
    if len(fitting) == 2 and by_name not in fitting:
        raise InputError(
            f"{place}: targets {listing(natural_order(seen), 16)} could count the grammar's locations "
            f"from 0 or from 1. Say which with --keys, as in --keys 1={symbols[0]},2={symbols[1]}."
        )
    return fitting[0] if fitting else max(codings, key=lambda coding: len(seen & set(coding)))


def _key_map(keys: Pairs, targets: Sequence[str]) -> dict[str, str]:
    """KEY=LOCATION pairs, or a bare list of keys in the order of the locations."""
    if isinstance(keys, Mapping) or any("=" in item for item in split_items(keys)):
        return as_pairs(keys, "--keys")
    names = split_items(keys)
    if {target.lower() for target in targets} <= {name.lower() for name in names}:
        return {name: str(position) for position, name in enumerate(names)}
    if len(names) != len(targets):
        raise InputError(
            f"--keys lists {len(names)} keys for the targets {listing(targets, 16)}. "
            "Write KEY=LOCATION for each."
        )
    return dict(zip(names, targets, strict=True))
