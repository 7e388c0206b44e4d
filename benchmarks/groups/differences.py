"""Reliabilities and corrected correlations against the truth."""

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds
from benchmarks.harness.options import named, one_of, size, some

# Means and SDs between people. The first two parameters correlate 0, .5 and -.5 in turn.
DDM = {"boundary": (1.3, 0.22), "ndt": (0.3, 0.05), "drift": (1.5, 0.45)}
SDT = {"d_prime": (1.5, 0.5), "criterion": (0.1, 0.25)}

STUDIES = {
    "ddm": [(cs.DDM(), DDM, people, trials) for people, trials in ((50, 40), (200, 40), (50, 200))],
    "sdt": [(cs.SDT(), SDT, 100, 60)],
}


def sessions(rng, model, population, people, design, r):
    z = rng.standard_normal((len(population), people))
    z[1] = r * z[0] + np.sqrt(1 - r * r) * z[1]
    at = {"person": np.arange(people)}
    for (name, (mean, sd)), own in zip(population.items(), z.clip(-3.5, 3.5), strict=True):
        at[name] = mean + sd * own
    return [cs.fit(model, cs.simulate(model, design, at, rng=rng), by="person") for _ in range(2)]


def measure(rng, model, population, people, design):
    pair, correlations, reliabilities = list(population)[:2], [], []
    for r in (0, 0.5, -0.5):
        tables, estimates = [], []
        for _ in range(size(100, 1)):
            fits = sessions(rng, model, population, people, design, r)
            estimates.append([pd.DataFrame(fit.distribution.estimate) for fit in fits])
            for fit in fits:
                table = fit.correlations().table
                correlations.append(
                    table[table[["first", "second"]].isin(pair).all(axis=1)].assign(r=r)
                )
                tables.append(fit.reliability().table)
        first, second = (
            pd.concat(side, ignore_index=True) for side in zip(*estimates, strict=True)
        )
        table = pd.concat(tables)
        reliabilities.append(table.assign(retest=table.parameter.map(first.corrwith(second))))
    c, q = pd.concat(correlations), pd.concat(reliabilities)
    c = c.assign(
        covered=100 * holds(c, c.r), rejected=100 * (c.p < 0.05), lost=100 * c.corrected.isna()
    )
    yield c.groupby("r")[
        ["observed", "artefact", "corrected", "covered", "rejected", "lost"]
    ].mean()
    q = q.assign(covered=100 * holds(q, q.retest))
    yield q.groupby("parameter")[["reliability", "retest", "covered"]].mean()


@part
def individual_differences(*models: one_of(STUDIES)):
    """Reliabilities and corrected correlations of DDM and SDT."""
    rng = np.random.default_rng(6)
    for name, studies in named(STUDIES, models):
        for settings in some(studies):
            yield f"{name}, {settings[2]} people, {settings[3]} trials"
            yield from measure(rng, *settings)
