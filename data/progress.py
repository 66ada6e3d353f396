"""A progress bar on stderr, shown only on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done."""
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter)
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda done: bar.update(task, completed=done)
