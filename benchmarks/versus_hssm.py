"""Effective draws a second beside HSSM's hierarchical drift-diffusion model, on the same trials.

The models differ: HSSM fits a two-choice DDM to accuracy and time, with drift depending on surprisal.
It needs its own environment, and is stopped if it passes a memory cap or a time limit.
Usage: versus_hssm.py DATA HSSM_PYTHON PARTICIPANTS [CAP_GB [MINUTES]]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from responses import fit
from running import measured

import seqbayes
from seqbayes.models.covariates import grammar_predictions, information

PEER = """
import os, resource, sys, threading, time

def watch(cap=float(sys.argv[2]) * 1e6, end=time.time() + 60 * float(sys.argv[3])):
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < cap and time.time() < end:
        time.sleep(0.2)
    print("stopped", flush=True)
    os._exit(0)

threading.Thread(target=watch, daemon=True).start()
os.environ["JAX_NUM_CPU_DEVICES"] = "2"  # so that its chains run side by side
import arviz, hssm, pandas

terms = {"v": "1 + surprisal + (1 | participant)", "a": "1 + (1 | participant)", "t": "1 + (1 | participant)"}
include = [{"name": name, "formula": f"{name} ~ {right}"} for name, right in terms.items()]
model = hssm.HSSM(pandas.read_csv(sys.argv[1]), model="ddm", include=include, prior_settings="safe")
spared = {"log_likelihood": False}  # which it would otherwise compute afterwards, in far more memory
draws = model.sample("numpyro", chains=2, cores=2, tune=300, draws=300, random_seed=0, idata_kwargs=spared)
sizes = arviz.ess(draws)
print(min(float(sizes[name]) for name in sizes.data_vars if sizes[name].ndim == 0))
"""

if __name__ == "__main__":
    data, python, people, cap, minutes = [*sys.argv[1:], *["16", "30"][len(sys.argv) - 4 :]]
    trials, grammar = Path(data, "k6-trials.csv.gz"), Path(data, "k6-grammar.csv")
    names = seqbayes.read_responses(trials)["participant"].unique()[: int(people)]
    where = [f"participant={','.join(names)}", "rt_ms>=200", "rt_ms<=3000"]
    study = seqbayes.read_study(trials, grammar, where=where)
    surprisal, _ = information(grammar_predictions(study), study.trials["target_index"].to_numpy())
    table = study.trials.assign(surprisal=surprisal - surprisal.mean()).query("left_out == ''")
    table = table.assign(rt=table["rt_ms"] / 1000, response=np.where(table["correct"], 1, -1))
    with tempfile.TemporaryDirectory() as folder:
        table[["participant", "surprisal", "rt", "response"]].to_csv(Path(folder, "trials.csv"), index=False)
        seconds, gigabytes, output = measured(python, "-c", PEER, Path(folder, "trials.csv"), cap, minutes)
        print(f"HSSM: {seconds:.0f} s, {gigabytes:.1f} GB, least ESS {output.split()[-1]}", flush=True)
        if output.split()[-1] == "stopped":
            sys.exit("HSSM did not finish; try fewer participants.")
        filters = [part for condition in where for part in ("--where", condition)]
        ours = fit(Path(folder, "seqbayes"), trials, "--grammar", grammar, *filters)
    theirs = float(output.split()[-1]) / seconds
    print(f"effective draws a second: {ours:.2f} against {theirs:.3f}, {ours / theirs:.1f} times")
