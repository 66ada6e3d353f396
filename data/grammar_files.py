"""Grammars by name, from files and back to files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from .errors import InputError
from .formats import file_suffix, read_text
from .grammar import Grammar
from .grammar_csv import chains_text, parse_chains
from .grammar_toml import parse_toml, toml_text
from .labels import listing
from .table import Source

BUILT_IN = ("cho-lewis", "factorial")
FROM_TRIALS = ("empirical", "learned", "p_target")


@dataclass(frozen=True)
class KeyedGrammars:
    """One grammar for each combination of the key columns' values. With no keys there is one, under ()."""

    keys: tuple[str, ...]
    grammars: Mapping[tuple[str, ...], Grammar]

    def as_file(self) -> tuple[str, str]:
        """A file's name and text that `read_grammars` reads back."""
        if self.keys:
            return "grammar.csv", chains_text(self.keys, self.grammars)
        return "grammar.toml", toml_text(self.grammars[()])


type GrammarSource = Grammar | KeyedGrammars | Source


def read_grammars(source: GrammarSource) -> KeyedGrammars:
    """Read 'cho-lewis', a TOML file, or a from,to,p table that may have key columns."""
    if isinstance(source, KeyedGrammars):
        return source
    if isinstance(source, str | os.PathLike):
        name, path = str(source).lower(), Path(source)
        if name in BUILT_IN:
            source = parse_toml((files(__package__) / "builtin" / f"{name}.toml").read_text("utf-8"), name)
        elif name in FROM_TRIALS:
            raise InputError(
                f"The grammar {name!r} comes from the trials of a fit. Here, give a file or cho-lewis."
            )
        elif not path.exists():
            names = listing((*BUILT_IN, *FROM_TRIALS))
            raise InputError(f"{path}: no such file, and not one of the grammars {names}.")
        elif file_suffix(path) == ".toml":
            source = parse_toml(read_text(path), str(path))
    elif isinstance(source, Grammar):
        parse_toml(toml_text(source), "The Grammar")  # built by hand, so hold it to a file's rules
    if isinstance(source, Grammar):
        return KeyedGrammars((), {(): source})
    return KeyedGrammars(*parse_chains(source))


def read_grammar(source: GrammarSource) -> Grammar:
    """Read one grammar: 'cho-lewis', a TOML file, or a from,to,p file or DataFrame."""
    keyed = read_grammars(source)
    if len(keyed.grammars) > 1:
        name = source if isinstance(source, str | os.PathLike) else "The table"
        raise InputError(
            f"{name}: holds {len(keyed.grammars)} grammars, by {listing(keyed.keys)}, and one is needed here."
        )
    return next(iter(keyed.grammars.values()))
