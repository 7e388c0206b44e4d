"""Time the EZ bootstrap paper's four studies, whole, beside the authors' C programs.

python benchmarks/studies_speed.py FOLDER_WITH_BUILT_ezddm_AND_ezcdm
"""

import sys
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from baselines import best_times, run_peer

from cogsure.papers.ez import PROTOCOLS, STUDIES, run_study

PROGRAMS = {
    "DDM 1": "ezddm/ezb_single",
    "DDM 2": "ezddm/ezb_design_matrix",
    "CDM 1": "ezcdm/ezcdm_single",
    "CDM 2": "ezcdm/ezcdm_design_matrix",
}
REPLICATES = 10_000

if __name__ == "__main__":
    rows = {}
    for name, program in PROGRAMS.items():
        peer = best_times({name: partial(run_peer, Path(sys.argv[1], program), REPLICATES)}, 1)[
            name
        ]
        jobs = {
            f"{protocol}, {method}": partial(run_study, STUDIES[name], protocol, method, REPLICATES)
            for protocol, method in product(PROTOCOLS, ("published", "calibrated"))
        }
        ratios = {job: peer / time for job, time in best_times(jobs, 2).items()}
        rows[name] = {"C program (s)": peer, **ratios}
    print(pd.DataFrame(rows).T.round(1).to_string())
