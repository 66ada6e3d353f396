"""The blocks that a report is made of, and the self-contained HTML page that shows them.

    Section("Errors", ["A paragraph.", Figure(plot, "What to look for."), Table(frame, "What it lists.")])

All text is escaped, so names from users' files can go anywhere. `reports.figures` makes plots in one style.
"""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import jinja2
import matplotlib.figure
import pandas as pd

from ..data.export import write_bytes
from .figures import DPI, style


@dataclass(frozen=True)
class Paragraph:
    """Prose; a plain string in a section means the same. A `tone` sets it in a coloured box."""

    text: str
    tone: Literal["plain", "good", "warning", "bad"] = "plain"
    lead: str = ""
    """An opening sentence in bold."""


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Figure:
    """A Matplotlib figure, and a caption that says how to read it."""

    figure: matplotlib.figure.Figure
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """A frame's columns, without its index. Numbers are rounded for display; a long table scrolls."""

    frame: pd.DataFrame
    caption: str = ""
    flagged: Sequence[bool] = ()
    """For each row, whether to highlight it as doubtful."""
    whole: bool = False
    """Whether to show it in full, however long it is."""


type Block = str | Paragraph | Bullets | Figure | Table


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. Without blocks it is not shown."""

    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, subtitle: str, sections: Sequence[Section]) -> Path:
    """Render the page and write it atomically."""
    write_bytes(render(title, subtitle, sections).encode(), path)
    return path


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """One HTML page with no scripts, which loads nothing from elsewhere."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        sort_of=lambda block: type(block).__name__, png=_png, cell=format_cell, numeric=_numeric_columns
    )
    shown = [section for section in sections if section.blocks]
    return environment.get_template("page.html").render(title=title, subtitle=subtitle, sections=shown)


def format_cell(value: Any) -> str:
    """A value as a table shows it: three significant digits, yes or no, and nothing for a missing one."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value)
        return "0" if number == 0 else f"{number:,.0f}" if abs(number) >= 99.95 else f"{number:#.3g}"
    return str(value)


def _numeric_columns(frame: pd.DataFrame) -> list[bool]:
    """Which columns hold numbers, perhaps already formatted as text; those are set to the right."""
    shown = (column.map(format_cell).astype(str) for _, column in frame.items())
    return [index > 0 and bool(text.str.fullmatch(r"[-+\d.,e% ]*").all()) for index, text in enumerate(shown)]


def _png(figure: matplotlib.figure.Figure) -> str:
    buffer = io.BytesIO()
    with style():  # tick labels are made only now
        figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return base64.b64encode(buffer.getvalue()).decode()
