"""Every command and its Python function, cold and warm, at a usual size and ten times that.

Usage: commands.py [COMMAND...], such as `commands.py score "fit judgements"`; all of them by default.

A cold run has empty compile caches, and a warm command finds those of the cold one. The Python function is
called twice in one fresh process: cold with its imports, then warm. Memory is that of the largest process.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from running import SEQBAYES, measured
from scoring import random_strings

import seqbayes

TWICE = """
import json, sys, time
name, arguments, options = json.loads(sys.argv[1])
for _ in range(2):
    start = time.perf_counter()
    import seqbayes
    if name.startswith(("recover", "power")):
        options["seed"] = options.get("seed", 0) + 1  # or it would resume
    getattr(seqbayes, name)(*arguments, **options)
    print(time.perf_counter() - start)
"""
RA = "reber-allen"


class Case(NamedTuple):
    command: str
    size: str
    function: str
    arguments: list[Any]
    options: dict[str, Any]

    def words(self, seed: int) -> Iterator[object]:
        yield from self.command.split()
        for argument in self.arguments:
            yield from argument if isinstance(argument, list) else [argument]
        for name, value in (
            self.options | {"seed": seed} if "replicates" in self.options else self.options
        ).items():
            yield f"--{name.replace('_', '-')}"
            if isinstance(value, dict):
                yield "=".join(map(str, *value.items()))
            elif value is not True:
                yield value


def make_inputs(times: int) -> None:
    rng = np.random.default_rng(times)
    seqbayes.simulate_responses(trials=2000 * times, seed=times, out="trials.csv")
    one = pd.read_csv("trials.csv")[:2000]
    pd.concat([one.assign(participant=person) for person in range(20 * times)]).to_csv(
        "study.csv", index=False
    )
    for name, people in (("answers", 20), ("many", 400)):
        seqbayes.simulate_judgements(RA, RA, people * times, seed=times).to_csv(f"{name}.csv", index=False)
    Path("test.txt").write_text("\n".join(random_strings(2000 * times, rng)))
    Path("training.txt").write_text("\n".join(random_strings(200, rng)))
    seqbayes.sample_training_sets(RA, 20, 20 * times, 9).to_csv("sets.csv", index=False)
    grammar = seqbayes.read_grammar("cho-lewis")
    angle = np.column_stack([grammar.angles[grammar.sample(1, 100 * times, rng)[0]], np.zeros(100 * times)])
    trial = np.arange(angle.size).repeat(10)
    angle = np.where(
        (trial % 2 == 0) ^ (rng.random(len(trial)) < 0.05), rng.vonmises(angle.repeat(10), 1), np.nan
    )
    pd.DataFrame({"trial": trial, "angle": angle}).to_csv("samples.csv", index=False)
    chain = pd.MultiIndex.from_product(
        [range(10 * times), range(6), range(6)], names=["participant", "from", "to"]
    )
    chain.to_frame().assign(p=rng.dirichlet(np.ones(6), 60 * times).ravel()).to_csv(
        "grammar.csv", index=False
    )


def cases(n: int) -> list[Case]:
    """`n` is 1 or 10. A case may read what an earlier one wrote."""

    def to(out: str, **options: Any) -> dict[str, Any]:
        return {"out": out, "overwrite": True, **options}

    paper, lists, strings = {"grammar": "cho-lewis"}, {"training": RA}, {"grammar": RA, "max_length": 14}
    goal = {"effect": {"w_forward": -1}}
    looks, answers = {"replicates": 1, "trials": 500 * n}, {"replicates": 1, "participants": 20 * n}
    return [
        Case("read responses", f"{40_000 * n:,} rows", "read_responses", ["study.csv"], {}),
        Case("read judgements", f"{20_000 * n:,} rows", "read_judgements", ["many.csv"], {}),
        Case("grammar", f"{10 * n} grammars", "grammar_table", ["grammar.csv"], {}),
        Case("score", f"{2000 * n:,} strings", "score", ["test.txt"], {"training": "training.txt"}),
        Case(
            "strings list",
            f"length {9 if n == 1 else 14}",
            "grammar_strings",
            [],
            strings | {"max_length": 9 if n == 1 else 14},
        ),
        Case("strings sample", f"{50 * n} strings", "grammar_strings", [], strings | {"count": 50 * n}),
        Case("strings check", f"{2000 * n:,} strings", "check_strings", ["test.txt"], {"grammar": RA}),
        Case(
            "strings sets",
            f"{20 * n} sets",
            "sample_training_sets",
            [],
            strings | {"size": 20, "sets": 20 * n},
        ),
        Case(
            "strings choose",
            f"{40 * n} strings",
            "choose_strings",
            [],
            strings | lists | {"count": 40 * n, "decorrelate": "s_average,chunk_strength"},
        ),
        Case("accuracy", f"{20 * n} sets", "predict_accuracy", [RA], {"training": "sets.csv"}),
        Case("beliefs", f"{2000 * n:,} samples", "beliefs", ["samples.csv"], paper),
        Case(
            "simulate responses",
            f"{20_000 * n:,} trials",
            "simulate_responses",
            [],
            to("s.csv", participants=10 * n, trials=2000),
        ),
        Case(
            "simulate judgements",
            f"{40 * n} people",
            "simulate_judgements",
            [RA],
            to("j.csv", participants=40 * n, **lists),
        ),
        Case("train", f"{500_000 * n:,} steps", "train", [], to("policy", steps=500_000 * n)),
        Case(
            "fit observations",
            f"{2000 * n:,} samples",
            "fit_observations",
            ["samples.csv"],
            to("channel", **paper),
        ),
        Case(
            "fit responses", f"{2000 * n:,} trials", "fit_responses", ["trials.csv"], to("observer", **paper)
        ),
        Case("fit judgements", f"{20 * n} people", "fit_judgements", ["answers.csv"], to("fit", **lists)),
        Case("endorse", f"{2000 * n:,} strings", "predict_judgements", ["fit", "test.txt"], {}),
        Case("report", f"{20 * n} people", "report", ["fit"], {}),
        Case("compare", f"{20 * n} people", "compare", [["fit", "fit/posterior.nc"]], {}),
        Case("recover responses", f"{500 * n:,} trials", "recover_responses", [], to("a", **looks)),
        Case("recover judgements", f"{20 * n} people", "recover_judgements", [], to("b", **answers)),
        Case(
            "power responses",
            f"{500 * n:,} trials",
            "power_responses",
            [],
            to("c", precision={"kappa": 0.3}, **looks),
        ),
        Case("power judgements", f"{20 * n} people", "power_judgements", [], to("d", **answers, **goal)),
        *([Case("demo", "", "demo", [], to("demo"))] if n == 1 else []),
    ]


def empty_caches() -> None:
    cache = tempfile.mkdtemp(dir=".")
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # set by importing seqbayes here
    os.environ.update(SEQBAYES_CACHE=cache, PYTENSOR_FLAGS=f"base_compiledir={Path(cache).resolve()}")


def row(case: Case) -> str:
    empty_caches()
    cold, warm = (measured(SEQBAYES, *case.words(seed), quiet=True) for seed in (3, 4))
    empty_caches()
    call = json.dumps([case.function, case.arguments, case.options])
    _, gigabytes, output = measured(sys.executable, "-c", TWICE, call, quiet=True)
    seconds = [cold[0], warm[0], *map(float, output.split())]
    figures = [
        *(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in seconds),
        f"{max(cold[1], warm[1], gigabytes):.1f}",
    ]
    return f"| `{case.command}` | {' | '.join([case.size, *figures])} |"


if __name__ == "__main__":
    print("| command | size | cold (s) | warm | Python, cold | warm | GB |\n" + "|---" * 7 + "|")
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's
                apart.submit(make_inputs, times).result()
            for case in cases(times):
                if case.command in sys.argv[1:] or not sys.argv[1:]:
                    print(row(case), flush=True)
