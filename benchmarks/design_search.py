"""The power of pairs chosen from Glöckner and Pachur's (2012) pool, beside that of their 138.

python benchmarks/design_search.py GAMBLES.csv [--pairs 60] [--set 1] [--composite]
"""

import argparse
import time

import pandas as pd

import cogsure as cs

AT = {"alpha": 0.71, "gamma": 0.72, "loss_aversion": 1.35, "sensitivity": 0.08}
POINT = {"alpha": 0.75, "gamma": 1, "loss_aversion": 1, "sensitivity": 0.06}
COMPOSITE = {"gamma": 1, "loss_aversion": 1}
SIDES = {"two-sided": "two-sided", "directional": {"gamma": "less", "loss_aversion": "greater"}}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("gambles")
parser.add_argument("--pairs", type=int, default=60)
parser.add_argument("--set", type=int, help="choose from this set alone")
parser.add_argument("--composite", action="store_true", help="also test the composite null")
given = parser.parse_args()

gambles = pd.read_csv(given.gambles)
pool = gambles[gambles["set"] == given.set] if given.set else gambles
common = {"at": AT, "parameters": list(COMPOSITE), "workers": 1}
start = time.perf_counter()
chosen = cs.choose_stimuli(cs.CPT(), pool, given.pairs, null=POINT, **common)
print(chosen, f"\n\n{time.perf_counter() - start:.1f} s\n")

nulls = {"point": (POINT, 10_000)} | ({"composite": (COMPOSITE, 3000)} if given.composite else {})
for kind, (null, size) in nulls.items():
    for side, alternative in SIDES.items():
        for name, design in {"chosen": chosen.design, "138": gambles[gambles["set"] == 1]}.items():
            test = {"null": null, "alternative": alternative, "n_resamples": size}
            found = cs.power(cs.CPT(), design, method="refit", rng=1, **test, **common)
            print(f"{kind:10}{side:12}{name:7}{found.power:.3f} ± {found.se:.3f}", flush=True)
