"""Option types that several commands share.

A `fit` command gives every option the default None and passes on only those that were typed, so that the
defaults live in the Python function and `--settings` can fill in the rest:

    def responses(*data: str, out: Out | None = None, set: Set = None, settings: Settings = None):
        from ..reports.fitting import fit_responses

        fit_responses(**given(data=data, out=out, set=set, settings=settings))
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token, validators

from ..data.errors import InputError


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed: all but None and an empty tuple of positional arguments."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def pairs(form: str, help: str, convert: Callable[[str], Any] = str) -> Parameter:
    """Annotates a dict as a repeatable option `--name KEY=VALUE`; `form` is that, in the option's words."""

    def converter(_: Any, tokens: Sequence[Token]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for token in tokens:
            key, _, value = (part.strip() for part in token.value.partition("="))
            if key in result:
                raise InputError(f"{token.keyword} gives {key} twice.")
            if not key or not value:
                raise InputError(f"{token.keyword} {token.value}: write it as {form}.")
            result[key] = convert(value)
        return result

    return Parameter(
        converter=converter,
        accepts_keys=False,
        n_tokens=-1,
        consume_multiple=False,
        negative=(),
        metavar=form,
        help=f"{help} Repeatable.",
    )


def repeated(form: str, help: str) -> Parameter:
    """Annotates a list as an option that takes one value each time it is given."""
    return Parameter(
        negative=(), consume_multiple=False, json_list=False, metavar=form, help=f"{help} Repeatable."
    )


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a finite number.")
    return value


_SEED = Parameter(help="The same seed gives the same result.", validator=validators.Number(gte=0, lt=2**32))

Seed = Annotated[int, _SEED]
Out = Annotated[Path, Parameter(metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Parameter(negative=(), help="Replace what is already at --out.")]
Set = Annotated[dict[str, float] | None, pairs("NAME=VALUE", "Fix a parameter.", number)]
Priors = Annotated[dict[str, str] | None, pairs("NAME=PRIOR", "A prior, such as 'kappa=LogNormal(1, 0.5)'.")]
Columns = Annotated[dict[str, str] | None, pairs("ROLE=NAME", "The column that plays a role.")]
Where = Annotated[
    list[str] | None, repeated("COLUMN=VALUE", "Keep these rows; also an inequality or a list.")
]
Settings = Annotated[
    Path | None,
    Parameter(metavar="FILE", help="A TOML file of these options. The command line overrides it."),
]
