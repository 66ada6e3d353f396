"""Fits of Chang et al.'s key presses through the command line.

Usage: responses.py DATA OUT people K NAME... | study K | heldout K [MODEL...]
DATA holds k6-trials.csv.gz, k6-grammar.csv and the same for K = 7. The fits are left in OUT.
"""

import sys
from pathlib import Path

import pandas as pd
from running import SEQBAYES, measured

import seqbayes


def fit(out: Path, *options: object) -> float:
    """Print one fit's figures, and return its slowest population parameter's effective draws a second."""
    seconds, gigabytes, _ = measured(SEQBAYES, "fit", "responses", *options, "--out", out, "--overwrite")
    result = seqbayes.load_fit(out)
    rows = seqbayes.summary(result).query("level == 'population'")
    statistics = result["sample_stats"].to_dataset()
    figures = (
        f"{seconds:.0f} s, {gigabytes:.1f} GB, report {(out / 'report.html').stat().st_size / 1e6:.1f} MB"
    )
    if "diverging" in statistics:
        figures += f", R-hat {rows['r_hat'].max():.3f}, ESS {rows['ess_bulk'].min():.0f}"
        figures += f", {int(statistics['diverging'].sum())} divergences"
        figures += f", {statistics['n_steps'].size} draws of {float(statistics['n_steps'].mean()):.0f} steps"
    print(f"{out.name}: {figures}, fast form {result.attrs.get('fast_form_error', 0):.3f}", flush=True)
    return rows["ess_bulk"].min() / seconds


def heldout(trials: Path, grammar: Path, out: Path, models: list[str]) -> None:
    """Odd blocks held out; each model's log density a trial, less the regression's."""
    out.mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(trials, dtype=str)
    table.assign(odd=table["block"].astype(int) % 2).to_csv(out / "trials.csv", index=False)
    options = {
        "regression": ("--grammar", grammar, "--model", "regression"),
        "observer": ("--grammar", grammar),
        "threshold": ("--grammar", grammar, "--policy", "threshold"),
        "learned": ("--grammar", "learned"),
    }
    common = (out / "trials.csv", "--holdout", "odd", "--where", "rt_ms>=100", "--where", "rt_ms<=3000")
    for model in models or options:
        fit(out / model, *common, *options[model], "--method", "laplace")
    scores = {path.parent.name: pd.read_csv(path) for path in sorted(out.glob("*/heldout.csv"))}
    for model, score in scores.items():
        gain = (
            (score["log_density"] - scores["regression"]["log_density"]).groupby(score["participant"]).mean()
        )
        print(f"{model}: {score['log_density'].mean():.4f}, {gain.mean():+.4f} (SE {gain.sem():.4f})")


if __name__ == "__main__":
    data, out, task, size, *names = sys.argv[1:]
    trials, grammar = Path(data, f"k{size}-trials.csv.gz"), Path(data, f"k{size}-grammar.csv")
    if task == "heldout":
        heldout(trials, grammar, Path(out, f"heldout-k{size}"), names)
    elif task == "study":
        fit(Path(out, f"study-k{size}"), trials, "--grammar", grammar)
    else:
        for name in names:
            fit(Path(out, f"k{size}-{name}"), trials, "--grammar", grammar, "--where", f"participant={name}")
