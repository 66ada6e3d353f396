"""`seqbayes fit judgements` against Bambi with nutpie: effective draws a second, and agreement.

    python benchmarks/judgements.py 40 400 [--bambi-python ENVIRONMENT/bin/python]

Both fit the same simulated study, model and priors, with the same chains, warmup and draws, each in a
fresh process timed from start to exit. That includes seqbayes's adjusted fit, log-likelihoods, saving and
report; Bambi only samples and stores its population parameters. Both share one compile cache, which an
untimed short run of each first warms, unless --cold gives each an empty one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

FORMULA = "response ~ f + b + (1 + f + b | participant) + (1 | item)"
NAMES = {
    "Intercept": "intercept",
    "f": "w_forward",
    "b": "w_backward",
    "1|participant_sigma": "intercept_sd",
    "f|participant_sigma": "w_forward_sd",
    "b|participant_sigma": "w_backward_sd",
    "1|item_sigma": "item_sd",
}


def fit_with_bambi(folder: Path) -> None:
    """Repeat the seqbayes fit in `folder`, from its scores and settings."""
    import tomllib

    import bambi

    settings = tomllib.loads((folder / "settings.toml").read_text())
    table = pd.read_csv(folder / "scores.csv")
    table["f"], table["b"] = (table[name] - table[name].mean() for name in ("s_forward", "s_backward"))
    priors = {}
    for term, name in NAMES.items():
        sigma = json.loads("[" + settings["prior"][name].partition("(")[2].replace(")", "]"))[-1]
        spread = bambi.Prior("HalfNormal", sigma=sigma) if term.endswith("_sigma") else sigma
        priors[term.removesuffix("_sigma")] = bambi.Prior("Normal", mu=0, sigma=spread)
    fit = bambi.Model(FORMULA, table, family="bernoulli", priors=priors).fit(
        inference_method="nutpie",
        chains=settings["chains"],
        cores=os.cpu_count(),
        tune=settings["warmup"],
        draws=settings["draws"],
        random_seed=settings["seed"],
        progressbar=False,
    )
    draws = {name: fit["posterior"][term].values for term, name in NAMES.items()}
    np.savez(
        folder / "bambi.npz", **draws, **{k: fit["sample_stats"][k].values for k in ("diverging", "n_steps")}
    )


def timed(command: list[object], cache: Path | None) -> dict[str, float]:
    environment = os.environ | ({"PYTENSOR_FLAGS": f"base_compiledir={cache}"} if cache else {})
    before, start = os.times(), time.perf_counter()
    result = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return {"seconds": time.perf_counter() - start, "cpu_seconds": sum(os.times()[2:4]) - sum(before[2:4])}


def compare(participants: int, folder: Path, options: argparse.Namespace) -> None:
    import arviz as az
    import xarray as xr

    from seqbayes.models.judgement_simulation import simulate_judgements

    data, out = folder / "judgements.csv", folder / "fit"
    simulate_judgements("reber-allen", "reber-allen", participants, seed=options.seed).to_csv(
        data, index=False
    )
    ours = [sys.executable, "-c", "from seqbayes.cli import main; main()", "fit", "judgements", data]
    ours += ["--training", "reber-allen", "--out", out, "--overwrite", "--seed", options.seed]
    theirs = [options.bambi_python, __file__, "--bambi", out]
    if not options.cold:
        timed([*ours, "--chains", 1, "--draws", 10, "--warmup", 10], None)
        timed(theirs, None)
    runs = {
        name: timed(command, folder / name if options.cold else None)
        for name, command in (("seqbayes", [*ours, "--draws", options.draws]), ("bambi", theirs))
    }
    with xr.open_datatree(out / "posterior.nc") as fit:
        both = {**fit["posterior"].data_vars, **fit["sample_stats"].data_vars}
        stored = {name: both[name].values for name in (*NAMES.values(), "diverging", "n_steps")}
    summaries = {}
    for name, arrays in (("seqbayes", stored), ("bambi", np.load(out / "bambi.npz"))):
        posterior = az.from_dict(
            {"posterior": {parameter: arrays[parameter] for parameter in NAMES.values()}}
        )
        table = summaries[name] = az.summary(posterior, round_to="none").astype(float)
        ess = table["ess_bulk"].min()
        runs[name] |= {
            "least_ess": ess,
            "ess_per_second": ess / runs[name]["seconds"],
            "ess_per_cpu_second": ess / runs[name]["cpu_seconds"],
            "gradients_per_ess": arrays["n_steps"].sum() / ess,
            "r_hat": table["r_hat"].max(),
            "divergences": arrays["diverging"].sum(),
        }
    a, b = summaries["seqbayes"], summaries["bambi"]
    agreement = pd.concat(
        {name: table[["mean", "sd", "ess_bulk"]] for name, table in summaries.items()}, axis=1
    )
    agreement["", "z"] = (a["mean"] - b["mean"]) / np.hypot(a["mcse_mean"], b["mcse_mean"])
    speed = pd.DataFrame(runs)
    ratio = speed["seqbayes"] / speed["bambi"]
    print(f"\n{participants} participants by 50 items, {os.cpu_count()} cores\n")
    print(speed.round(3).to_string(), agreement.round(3).to_string(), sep="\n\n")
    by_clock, by_cpu = ratio[["ess_per_second", "ess_per_cpu_second"]]
    print(f"\nRatio of effective draws a second: {by_clock:.1f} ({by_cpu:.1f} by CPU time)")
    print(f"Means differ by at most {agreement['', 'z'].abs().max():.1f} Monte Carlo standard errors (z).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("participants", type=int, nargs="*", default=[40, 400])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cold", action="store_true", help="time both with empty compile caches")
    parser.add_argument("--bambi-python", default=sys.executable, help="a Python with Bambi 0.21+ and nutpie")
    parser.add_argument("--bambi", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bambi:
        return fit_with_bambi(options.bambi)
    for participants in options.participants:
        with tempfile.TemporaryDirectory() as folder:
            compare(participants, Path(folder), options)


if __name__ == "__main__":
    main()
