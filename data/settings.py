"""A study's settings in one TOML file, whose keys are a function's keyword arguments."""

import difflib
import inspect
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

from .errors import InputError

_PATHS = ("data", "samples", "training", "test", "out")
_BUILT_IN = "reber-allen"  # stimuli
_PATHS_OR_NAMES = ("grammar", "policy")  # a name, such as cho-lewis or empirical, has no suffix


def read_settings(path: str | Path) -> dict[str, Any]:
    """The file's keys, with hyphens as underscores and with paths taken from the file's own folder."""
    try:
        content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    settings = {key.replace("-", "_"): value for key, value in content.items()}
    if "overwrite" in settings:
        raise InputError(f"{path}: a settings file cannot ask to overwrite. Pass --overwrite instead.")
    return {key: _located(key, value, Path(path).parent) for key, value in settings.items()}


def arguments_for(
    function: Callable[..., Any], settings: str | Path | None, *args: Any, **options: Any
) -> dict[str, Any]:
    """Keyword arguments for `function`: the file's, overridden by those given.

    Tables such as `set` merge name by name, and fixing a parameter cancels the file's prior for it, or the
    reverse. A key that `function` lacks, a value of the wrong type and a missing argument are refused.
    """
    parameters = inspect.signature(function).parameters
    inspect.signature(function).bind_partial(*args, **options)
    given = dict(zip(parameters, args, strict=False)) | options
    stored = read_settings(settings) if settings is not None else {}
    for key, value in stored.items():
        if key not in parameters:
            close = difflib.get_close_matches(key, parameters, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(parameters)}."
            raise InputError(f"{settings}: there is no setting named {key}. {advice}")
        if not _conforms(value, parameters[key].annotation):
            raise InputError(
                f"{settings}: {key} cannot be {value!r}. The command's --help says what it takes."
            )
    for key, rival in (("set", "prior"), ("prior", "set")):
        if key in stored:
            stored[key] = {
                name: value for name, value in stored[key].items() if name not in (given.get(rival) or {})
            }
    merged = stored | given
    for key in stored.keys() & given.keys():
        if isinstance(stored[key], Mapping) and isinstance(given[key], Mapping):
            merged[key] = {**stored[key], **given[key]}
    for key, parameter in parameters.items():
        if (
            key not in merged
            and parameter.default is parameter.empty
            and parameter.kind != parameter.VAR_KEYWORD
        ):
            raise InputError(f"No {key} was given. Pass it, or name it in a --settings file.")
    return merged


def _located(key: str, value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_located(key, item, folder) for item in value]
    if not isinstance(value, str) or value == _BUILT_IN:
        return value
    if key in _PATHS or (key in _PATHS_OR_NAMES and Path(value).suffix):
        return str(folder / Path(value).expanduser())
    return value


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a TOML value has the annotated type. An annotation that cannot be checked allows anything."""
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _conforms(value, hint.__value__)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in inner)
    if origin is Literal:
        return value in inner
    if origin in (Any, object, inspect.Parameter.empty) or not isinstance(origin, type):
        return True
    if issubclass(origin, Mapping):
        return isinstance(value, dict) and all(_conforms(item, inner[1]) for item in value.values() if inner)
    if isinstance(value, list) and (issubclass(list, origin) or origin in (tuple, Sequence)):
        return all(_conforms(item, inner[0]) for item in value if inner)
    return type(value) in {float: (int, float), Path: (str,)}.get(origin, (origin,))
