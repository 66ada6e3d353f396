"""Any finite-state grammar as TOML."""

import tomllib
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from . import limits
from .chains import check_locations, equal_angles, normalised, stationary
from .errors import InputError
from .grammar import Grammar
from .labels import listing, natural_order

type Positions = dict[str, int]

FORMAT = 1
_NUMBERS = (list, dict)
_SETTINGS: dict[str, type | tuple[type, ...]] = {
    "format": int,
    "symbols": list,
    "states": dict,
    "start": dict,
    "centre": bool,
    "order": int,
    "classes": list,
    "ring": list,
    "angles": _NUMBERS,
    "degrees": _NUMBERS,
}
_STATE: dict[str, type | tuple[type, ...]] = {"emits": (str, int), "next": dict, "end": bool}


def parse_toml(text: str, place: str) -> Grammar:
    try:
        spec = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{place}: not valid TOML: {error}.") from None
    if "center" in spec and "centre" not in spec:
        spec["centre"] = spec.pop("center")
    _check_table(spec, _SETTINGS, place)
    if spec.get("format", FORMAT) != FORMAT:
        raise InputError(f"{place}: format {spec['format']} needs a newer seqbayes.")
    if not spec.get("states"):
        raise InputError(f"{place}: no [states]. Each needs `next`, as in a = {{ next = {{ b = 1 }} }}.")
    if spec.get("order", 1) < 1:
        raise InputError(f"{place}: order must be 1 or more.")
    states = _positions(spec["states"])
    limits.check_limit(len(states), limits.STATES, "states", place)
    for name, state in spec["states"].items():
        _check_table(state, _STATE, f"{place}, state {name!r}")
    emitted = [str(state.get("emits", name)) for name, state in spec["states"].items()]
    names = [str(symbol) for symbol in spec.get("symbols", natural_order(emitted))]
    check_locations(names, place)
    symbols = _positions(names)

    start = _distribution(spec["start"], states, f"{place}, start") if "start" in spec else None
    rows = []
    for name, state in spec["states"].items():
        if "next" in state:
            rows.append(_distribution(state["next"], states, f"{place}, state {name!r}"))
        elif state.get("end") and start is not None:
            rows.append(start)
        else:
            raise InputError(
                f"{place}, state {name!r}: needs `next`, or `end = true` and a `start` to go to."
            )
    transition = np.array(rows)
    return Grammar(
        symbols=tuple(symbols),
        states=tuple(states),
        emits=np.array([_find(symbol, symbols, f"{place}, emits") for symbol in emitted]),
        transition=transition,
        start=stationary(transition) if start is None else start,
        angles=_angles(spec, symbols, place),
        classes=_classes(spec.get("classes", [names]), symbols, f"{place}, classes"),
        ends=np.array([state.get("end", False) for state in spec["states"].values()]),
        centre=spec.get("centre", False),
        order=spec.get("order", 1),
    )


def toml_text(grammar: Grammar) -> str:
    """The TOML from which `parse_toml` gives this grammar back."""

    def possible(row: NDArray[np.float64]) -> dict[str, float]:
        return {grammar.states[state]: float(row[state]) for state in np.flatnonzero(row)}

    symbols = np.array(grammar.symbols)
    states = zip(grammar.states, grammar.emits, grammar.ends, grammar.transition, strict=True)
    return tomli_w.dumps(
        {
            "format": FORMAT,
            "symbols": list(grammar.symbols),
            "angles": grammar.angles.tolist(),
            "classes": [symbols[grammar.classes == group].tolist() for group in np.unique(grammar.classes)],
            "centre": bool(grammar.centre),
            "order": int(grammar.order),
            "start": possible(grammar.start),
            "states": {
                name: {"emits": grammar.symbols[emits], "end": bool(end), "next": possible(row)}
                for name, emits, end, row in states
            },
        }
    )


def _check_table(table: Any, kinds: dict[str, type | tuple[type, ...]], place: str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{place}: expected a table with {listing(kinds)}.")
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{place}: unknown setting {key!r}. Settings: {listing(kinds, 20)}.")
        if not isinstance(value, kinds[key]):
            raise InputError(f"{place}: {key} cannot be {str(value)[:60]!r}.")


def _positions(names: Iterable[str]) -> Positions:
    return {name: position for position, name in enumerate(names)}


def _find(name: object, names: Positions, place: str) -> int:
    if str(name) not in names:
        raise InputError(f"{place}: {str(name)!r} is not one of {listing(names, 16)}.")
    return names[str(name)]


def _number(value: Any, place: str) -> float:
    try:
        number = float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except (TypeError, ValueError, ZeroDivisionError, OverflowError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f'{place}: {value!r} is not a number, or a fraction such as "1/3".')
    return number


def _distribution(table: dict[str, Any], states: Positions, place: str) -> NDArray[np.float64]:
    row = np.zeros(len(states))
    for name, value in table.items():
        row[_find(name, states, place)] = _number(value, place)
    if row.min() < 0:
        raise InputError(f"{place}: {row.min():g} is not a probability.")
    return normalised(row, f"{place}: the probabilities")


def _each_once(names: Sequence[object], symbols: Positions, place: str) -> NDArray[np.int64]:
    """Each symbol's position among the names."""
    found = [_find(name, symbols, place) for name in names]
    if sorted(found) != list(range(len(symbols))):
        raise InputError(f"{place}: must name each of {listing(symbols, 16)} once.")
    return np.argsort(found)


def _classes(groups: list[Any], symbols: Positions, place: str) -> NDArray[np.int64]:
    if not all(isinstance(group, list) and group for group in groups):
        raise InputError(f'{place}: expected lists of symbols, as in [["a", "b"], ["c"]].')
    numbers = np.array([number for number, group in enumerate(groups) for _ in group])
    return numbers[_each_once([name for group in groups for name in group], symbols, place)]


def _angles(spec: dict[str, Any], symbols: Positions, place: str) -> NDArray[np.float64]:
    given = [key for key in ("ring", "angles", "degrees") if key in spec]
    if len(given) > 1:
        raise InputError(f"{place}: give only one of {listing(given)}.")
    if given in ([], ["ring"]):
        return equal_angles(len(symbols))[
            _each_once(spec.get("ring", list(symbols)), symbols, f"{place}, ring")
        ]
    values, place = spec[given[0]], f"{place}, {given[0]}"
    if isinstance(values, dict):
        values = [list(values.values())[at] for at in _each_once(list(values), symbols, place)]
    if len(values) != len(symbols):
        raise InputError(f"{place}: {len(values)} values for {len(symbols)} symbols.")
    angles = np.array([_number(value, place) for value in values])
    if given == ["degrees"]:
        angles = np.radians(angles)
    elif np.abs(angles).max() > 2 * np.pi + 0.01:
        raise InputError(f"{place}: too large for radians. For degrees, write `degrees =`.")
    points = np.exp(1j * angles)
    if np.count_nonzero(np.abs(points[:, None] - points) < 1e-6) > len(symbols):
        raise InputError(f"{place}: two locations have the same angle.")
    return angles
