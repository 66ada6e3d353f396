"""A small key-press study, and models set up on it with no sampling."""

import numpy as np
import pandas as pd

import seqbayes
from seqbayes.inference.response_model import read, set_up
from seqbayes.models.parameters import Link

MATRIX = np.array([[0.1, 0.7, 0.2, 0], [0.25, 0.25, 0.25, 0.25], [0.05, 0.05, 0.1, 0.8], [0.5, 0, 0.1, 0.4]])
GRAMMAR = pd.DataFrame([(*pair, p) for pair, p in np.ndenumerate(MATRIX)], columns=["from", "to", "p"])


def simulated(**options):
    return seqbayes.simulate_responses(GRAMMAR, **{"rt_unit": "ms", "trials": 300} | options)


def model_for(data, grammar=GRAMMAR, **options):
    return set_up(read(data, grammar, options), **options)


def personal(model, **values):
    """One draw in which everyone has these values, and otherwise the typical ones."""
    coefficients = model.hierarchy.coefficients
    free = Link.of(coefficients).free(np.array([values.get(p.name, p.typical) for p in coefficients], float))
    return np.tile(free.astype("f4"), (1, 1, model.hierarchy.participants, 1))
