"""Time to score random strings of 3 to 12 letters, at sizes that double up to the one given.

python benchmarks/scoring.py 100000 10000
"""

import argparse
import time

import numpy as np

from seqbayes.models.scores import score
from seqbayes.models.string_measures import CHUNK_MEASURES, MEASURES, S_MEASURES


def random_strings(count: int, rng: np.random.Generator) -> list[str]:
    letters = rng.choice(list("MRSVX"), (count, 12))
    return ["".join(row[:length]) for row, length in zip(letters, rng.integers(3, 13, count), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=int, nargs="?", default=100_000)
    parser.add_argument("training", type=int, nargs="?", default=10_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print(f"{'test':>8} {'training':>8} {'S and chunks (s)':>17} {'with edit distances (s)':>24}")
    for divisor in (4, 2, 1):
        test, training = (random_strings(count // divisor, rng) for count in (options.test, options.training))
        seconds = []
        for measures in (S_MEASURES + CHUNK_MEASURES, MEASURES):
            start = time.perf_counter()
            score(test, training, measures=measures)
            seconds.append(time.perf_counter() - start)
        print(f"{len(test):>8,} {len(training):>8,} {seconds[0]:>17.2f} {seconds[1]:>24.2f}")


if __name__ == "__main__":
    main()
