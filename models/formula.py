"""The right-hand side of an lme4-style formula, turned into design matrices by `formulae`.

`formulae` evaluates any call it meets, so a formula is first checked to hold only column names and
the transforms listed here. Opening someone's settings or fit therefore runs no code.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from formulae.environment import Environment
from formulae.matrices import DesignMatrices
from formulae.parser import ParseError, Parser
from formulae.resolver import Resolver, ResolverError
from formulae.scanner import ScanError, Scanner
from formulae.terms import Model, Variable
from formulae.terms.call_resolver import CallResolverError

from ..data.errors import InputError

INTERCEPT = "Intercept"
FUNCTIONS = {"abs": np.abs, "log": np.log, "log2": np.log2, "sqrt": np.sqrt}
TRANSFORMS = ("C", "I", "S", "T", "center", "scale", *FUNCTIONS)
MAX_CHARACTERS = 500
MAX_LEVELS = 50  # of a categorical predictor; groupings have no limit
MAX_CROSSINGS = 6  # each `*` can double the number of terms

_CALLABLE = {"IDENTIFIER", "BQNAME", "STRING", "RIGHT_PAREN", "RIGHT_BRACKET", "RIGHT_BRACE"}
_FAILURES = (ArithmeticError, AttributeError, IndexError, KeyError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class Design:
    """Float matrices with one row for each row of the table, and columns such as `group[b]`."""

    fixed: pd.DataFrame
    varying: Mapping[str, pd.DataFrame]  # grouping column -> the terms that vary by it


def formula_columns(formula: str) -> tuple[str, ...]:
    """The columns that a formula names, groupings included, in alphabetical order."""
    return tuple(sorted(_parse(formula).var_names - {""}))


def build_design(formula: str, table: pd.DataFrame, *, fitted: pd.DataFrame | None = None) -> Design:
    """Evaluate a formula such as `group + (1 | participant)` on a table.

    Text columns get treatment contrasts against their first level in alphabetical order. To predict,
    pass the table that was `fitted`: its levels, means and scales are then used.
    """
    model = _parse(formula)
    for name in formula_columns(formula):
        if name not in table:
            raise InputError(f"the formula names '{name}', but the columns are {', '.join(table.columns)}")
        if missing := table[name].isna().sum():
            raise InputError(f"the formula needs '{name}', which is empty in {missing} rows")
    terms: dict[str, list] = {}
    for term in model.group_terms:
        if len(term.factor.components) > 1 or not isinstance(term.factor.components[0], Variable):
            raise InputError(f"in the formula, '{term.factor.name}' after | must be a single column")
        terms.setdefault(term.factor.name, []).append(term.expr)
    return Design(
        _matrix(model.common_terms, table, fitted),
        {grouping: _matrix(varying, table, fitted) for grouping, varying in terms.items()},
    )


def _parse(formula: str) -> Model:
    if len(formula) > MAX_CHARACTERS or formula.count("*") > MAX_CROSSINGS:
        raise InputError(f"a formula may have {MAX_CHARACTERS} characters and {MAX_CROSSINGS} * at most")
    try:
        # Varying terms are always uncorrelated, so lme4's || means the same as |.
        tokens = Scanner(formula.replace("||", "|")).scan()
        for token, following in pairwise(tokens):
            if token.kind in ("TILDE", "STAR_STAR"):
                raise ParseError(f"'{token.lexeme}' is not allowed here")
            if following.kind == "LEFT_PAREN" and token.kind in _CALLABLE and token.lexeme not in TRANSFORMS:
                raise ParseError(f"the only functions are {', '.join(TRANSFORMS)}")
        parser = Parser(tokens)
        tree = parser.parse()
        if not parser.at_end():
            raise ParseError(f"expected + before '{parser.peek().lexeme}'")
        model = Resolver(tree).resolve()
    except (ScanError, ParseError, ResolverError, CallResolverError, RecursionError, *_FAILURES) as error:
        raise InputError(f"cannot read the formula '{formula}': {error}") from error
    return model if isinstance(model, Model) else Model(model)


def _matrix(terms: list, table: pd.DataFrame, fitted: pd.DataFrame | None) -> pd.DataFrame:
    if not terms:
        return pd.DataFrame(index=table.index)
    model = Model(*deepcopy(terms))
    names = sorted(model.var_names - {""})
    reference = (table if fitted is None else fitted)[names].reset_index(drop=True)
    for name in reference.select_dtypes(exclude=["number", "bool"]):
        if (levels := reference[name].nunique()) > MAX_LEVELS:
            raise InputError(f"'{name}' is text with {levels} levels; a predictor may have {MAX_LEVELS}")
        if levels == 1:
            raise InputError(f"'{name}' does not vary, so it cannot be a predictor; drop it from the formula")
    try:
        with np.errstate(all="ignore"):
            common = DesignMatrices(model, reference, Environment([FUNCTIONS])).common
            if fitted is not None:
                common = common.evaluate_new_data(table[names].reset_index(drop=True))
        matrix = common.as_dataframe().astype(float).set_axis(table.index)
    except _FAILURES as error:
        raise InputError(f"cannot evaluate the formula on {', '.join(names)}: {error}") from error
    for name in matrix.columns[~np.isfinite(matrix).all()]:
        raise InputError(f"the formula's term '{name}' is not finite in every row")
    return matrix
