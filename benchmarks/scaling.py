"""What a study's size costs the sampler: one gradient of its likelihood, and with ten times the trials.

Usage: scaling.py DATA, a folder with k6-trials.csv.gz and k6-grammar.csv
"""

import sys
import timeit
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from seqbayes.inference.response_model import read, set_up
from seqbayes.models.parameters import prior_quantiles
from seqbayes.models.units import total

if __name__ == "__main__":
    table, grammar = pd.read_csv(Path(sys.argv[1], "k6-trials.csv.gz")), Path(sys.argv[1], "k6-grammar.csv")
    for times in (1, 10):
        longer = [
            table.assign(block=table["block"] + 1000 * n, trial=table["trial"] + 10_000 * n)
            for n in range(times)
        ]
        model = set_up(read(pd.concat(longer), grammar, {}))
        centre = np.median(prior_quantiles(model.hierarchy.coefficients), axis=0)
        values = model.hierarchy.values(np.tile(centre, (model.hierarchy.participants, 1)), model.units)
        arguments = jax.device_put(model.likelihood(model.fitted)[0]), values
        gradient = jax.jit(jax.grad(total, 1)).lower(*arguments).compile()
        seconds = (
            min(timeit.repeat(lambda g=gradient, a=arguments: jax.block_until_ready(g(*a)), number=20)) / 20
        )
        print(f"{len(model.trials):,} trials: {1000 * seconds:.1f} ms a gradient")
