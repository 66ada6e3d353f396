"""Tables of the noisy samples that an observer receives."""

import numpy as np
import pandas as pd

from .cells import numbers, whole_numbers
from .filters import Where, parse_conditions
from .formats import Wanted
from .labels import Pairs, counted
from .roles import Roles
from .table import Source, read_table, with_notes


def read_samples(source: Source, *, column: Pairs | None = None, where: Where = None) -> pd.DataFrame:
    """Read samples in the order given: trial, and angle in radians (NaN for a sample at the centre)."""
    roles, conditions = Roles.of(("trial", "angle"), column), parse_conditions(where)
    whole = read_table(source, Wanted(roles.wanted(*(condition.column for condition in conditions))))
    table, notes = roles.filtered(whole, conditions)
    trial_text, angle_text = roles.text(table, "trial"), roles.text(table, "angle")
    trial, angle = whole_numbers(table, trial_text), numbers(table, angle_text)
    table.refuse_blank(trial.isna(), trial_text)
    resumed = (trial != trial.shift()) & trial.duplicated()
    table.refuse(resumed, trial_text, "comes back after other trials. Keep each trial's samples together.")
    # A location in [0, 2 pi) plus unwrapped noise stays within three half turns.
    table.refuse(angle.abs() > 3 * np.pi, angle_text, "is too large for radians. Convert degrees to radians.")
    size = f"Read {counted(len(trial), 'sample')} in {counted(trial.nunique(), 'trial')}"
    frame = pd.DataFrame({"trial": trial.astype(np.int64), "angle": angle})
    return with_notes(frame, [f"{size}, {angle.isna().sum():,} at the centre.", *whole.notes, *notes])
