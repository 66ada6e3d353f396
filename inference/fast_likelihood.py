"""Finding the fast form for a screen and policy: shipped, cached, or built on first use."""

import logging
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from filelock import FileLock

from ..agents.policy import Policy, load_policy
from ..data.cache import cache_folder
from ..data.chains import equal_angles, uniform_grammar
from ..data.export import write_bytes
from ..data.grammar import Grammar
from ..data.grammar_files import read_grammar
from ..data.progress import progress_bar
from ..models.fast_form import KNOTS, Networks
from ..models.ranges import RANGES
from .claim import fingerprint
from .fit import pack_arrays, unpack_arrays

logger = logging.getLogger("seqbayes")

REVISION = 1  # raise it when the task, the features or the networks change
TRIALS = 5_000_000
SHIPPED_CENTRE_TRIALS = 24_000_000  # in steps, a few thousand trials show errors that times in ms blur
SHIPPED_SCREENS = ("cho-lewis", "2", "3", "4", "5", "6", "7", "8")
SHIPPED = Path(str(files(__package__))) / "shipped"


def is_symmetric(grammar: Grammar, policy: Policy) -> bool:
    """Whether turning or mirroring the screen changes nothing, so that one target stands for all."""
    turned = np.exp(1j * (grammar.angles - grammar.angles[0]))
    even = np.exp(1j * equal_angles(len(turned)))
    evenly = any(np.allclose(turned, way, atol=1e-3) for way in (even, even.conj()))
    return evenly and not grammar.centre and policy.architecture != "paper"


def file_name(grammar: Grammar, policy: Policy) -> str:
    """Named by all that it depends on. Without centre trials, one serves every grammar on the screen."""
    screen: list[np.ndarray] = [] if is_symmetric(grammar, policy) else [grammar.angles]
    if grammar.centre:
        screen += [
            grammar.emits,
            grammar.transition,
            grammar.start,
            grammar.classes[:, None] == grammar.classes,
        ]
    rounded = [np.round(np.asarray(part, float), 5).tolist() for part in screen]
    key = fingerprint(REVISION, RANGES, KNOTS.tolist(), policy.architecture, policy.weights, rounded)
    return f"{'centre' if grammar.centre else 'keys'}-{len(grammar.symbols)}-{key[:16]}.npz"


def build(grammar: Grammar, policy: Policy, trials: int, folder: Path) -> None:
    from .distillation import distil

    with progress_bar("Building the likelihood") as progress:
        write_bytes(
            pack_arrays(distil(grammar, policy, trials, progress)), folder / file_name(grammar, policy)
        )


def networks_for(grammar: Grammar, policy: Policy) -> Networks:
    name = file_name(grammar, policy)
    if (SHIPPED / name).exists():
        return unpack_arrays((SHIPPED / name).read_bytes())
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{name}.lock"):  # a second fit waits for the first one's
        if not (folder / name).exists():
            logger.info("Building the likelihood for this screen and policy. It takes minutes, once.")
            build(grammar, policy, TRIALS, folder)
    return unpack_arrays((folder / name).read_bytes())


def ship(screens: Sequence[str] = SHIPPED_SCREENS) -> None:
    """Rebuild the package's own files, for the shipped policy."""
    for screen in screens:
        grammar = (
            uniform_grammar(list(map(str, range(int(screen)))))
            if screen.isdecimal()
            else read_grammar(screen)
        )
        build(grammar, load_policy(), SHIPPED_CENTRE_TRIALS if grammar.centre else TRIALS, SHIPPED)
