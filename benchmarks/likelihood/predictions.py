"""How often the intervals of `Fit.predict` hold.

"prediction" is how often `lower` to `upper` holds the true value, and "new data" how often
`new_lower` to `new_upper` holds a second data set's. "from the draws" is the first again, from
`fit.distribution` as it is.
"""

from unittest.mock import patch

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    size,
    some,
)
from benchmarks.plain import diffusion
from benchmarks.plain.choice import arrays, gambles
from benchmarks.plain.experiments import table_cases
from benchmarks.plain.learning import schedule, simulate


def judge(name, fit, truth, fresh, design=None, rows=lambda table: table, draws=True):
    """`truth` is (rows,) and `fresh` (people, rows), or they are functions of one cell's rows."""
    table = rows(fit.predict(design))
    if callable(truth):
        truth, fresh = truth(table[table.person == 0]), fresh(table[table.person == 0])

    def held(table, values, prefix=""):
        shape = table.person.nunique(), -1
        low, high = (table[prefix + end].to_numpy().reshape(shape) for end in ("lower", "upper"))
        inside = (low - 1e-9 <= values) & (values <= high + 1e-9)
        return 100 * inside[np.isfinite(low + values)].mean()

    found = {
        "model": name,
        "prediction": held(table, truth),
        "new data": held(table, fresh, "new_"),
    }
    with patch("cogsure.estimators.likelihood.plausible", lambda *arguments: arguments[3]):
        return found | {"from the draws": held(rows(fit.predict(design)), truth) if draws else None}


def tables(rng):
    every, people = table_cases(), size(200, 3)
    for name in some(
        ["CPT, 138 pairs", "power utility, α = 1, ε = 0.2", "GCM, diagonal, 8 trials"]
    ):
        case = every[name]
        fit = cs.fit(case.model, case.trials(people, rng), by="person")

        def plain(rows, case=case):
            columns = arrays(rows)
            if "category" in rows:
                columns["category"] = rows.merge(
                    case.design, on=["position", "height"]
                ).category_y.to_numpy()
            return case.plain(columns, **case.at)

        def fresh(rows, plain=plain):
            return rng.binomial(rows.n, plain(rows), (people, len(rows))) / rows.n.to_numpy()

        yield judge(name, fit, plain, fresh)
        if name.startswith("CPT"):
            yield judge(
                "new gambles", fit, plain, fresh, gambles(rng, 40, 0, 100).assign(trials=30)
            )


def learners(rng):
    at, people = {"learning_rate": 0.25, "sensitivity": 4}, size(200, 3)

    def curves(chances, count):
        rows = simulate(rng, chances, at, count)
        best = rows.response == chances.argmax(1)[rows.trial] + 1
        return best.groupby([rows.person, rows.trial // 10]).mean().unstack().to_numpy()

    for kind in ("stable", "reversing"):
        chances = schedule(kind, 100, rng)
        fit = cs.fit(cs.DeltaRule(), simulate(rng, chances, at, people), by="person")
        task = pd.DataFrame(chances, columns=["chance_1", "chance_2"])
        truth, fresh = curves(chances, 100 * people).mean(0), curves(chances, people)
        yield judge(
            f"delta rule, {kind}", fit, truth, fresh, task, lambda t: t[t.response == "best"]
        )


def response_times(rng, model, people, deadline=None, **more):
    at, n = {"drift": 1.2, "boundary": 1.6, "ndt": 0.35} | more, 150

    def draw(count):
        count = size(count, 3)
        rows = diffusion.trials(rng, count * n, **at)
        return rows.mask(rows.rt > (deadline or np.inf)).assign(person=np.arange(count).repeat(n))

    def measured(rows):
        right = rows[rows.correct == 1].groupby("person").rt.quantile([0.1, 0.3, 0.5, 0.7, 0.9])
        return np.column_stack([rows.groupby("person")[["rt", "correct"]].mean(), right.unstack()])

    def wanted(table):
        table = table[(table.response == "correct") | (table.measure == "mean_rt")]
        return table.sort_values(["person", "measure"], key=lambda own: own.replace({"share": "n"}))

    fit = cs.fit(model, draw(people), by="person", deadline=deadline or False)
    truth, fresh = measured(draw(2000)).mean(0), measured(draw(people))
    name = type(model).__name__ + ", deadline" * bool(deadline)
    return judge(name, fit, truth, fresh, rows=wanted, draws=isinstance(model, cs.Diffusion))


@part
def prediction_coverage():
    """The intervals of predictions, and of new data."""
    rng = np.random.default_rng(0)
    yield from tables(rng)
    yield from learners(rng)
    rng = np.random.default_rng(0)
    yield response_times(rng, cs.DDM(), 300)
    yield response_times(rng, cs.DDM(), 300, 1.5)
    yield response_times(rng, cs.Diffusion(), 150, 1.5, ndt_range=0.1)
