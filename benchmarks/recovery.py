"""Which of Cho & Lewis's noise parameters each measurement informs: contraction, by number of trials.

Usage: recovery.py OUT [REPLICATES]
"""

import sys
from pathlib import Path

import seqbayes

NOISE = ["kappa", "false_positive", "false_negative", "eta_noise", "eta_rand", "eta_trans"]
MEASUREMENTS = {
    "first choice and onset, in steps": ({"record": "onset"}, (300, 3000)),
    "also arrival and return, in steps": ({"record": "return"}, (300, 3000)),
    "first choice and onset, in ms": ({"rt_unit": "ms"}, (3000,)),
}

if __name__ == "__main__":
    out, replicates = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 16
    print(
        f"| measured | trials | {' | '.join(f'`{name}`' for name in NOISE)} | unconverged |\n"
        + "|---" * 9
        + "|"
    )
    for number, (name, (options, sizes)) in enumerate(MEASUREMENTS.items()):
        for trials in sizes:
            folder = Path(out, f"{number}-{trials}")
            table = seqbayes.recover_responses(trials=trials, replicates=replicates, out=folder, **options)
            cells = table.set_index("parameter")["contraction"][NOISE].map("{:.2f}".format)
            print(f"| {name} | {trials:,} | {' | '.join(cells)} | {table['unconverged'][0]} |", flush=True)
