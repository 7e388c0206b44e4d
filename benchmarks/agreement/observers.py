"""A psychometric function beside psignifit, and live discounting beside ADOpy."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

import cogsure as cs
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.options import size
from benchmarks.harness.tables import race
from benchmarks.harness.timing import best_times, timed
from benchmarks.live import adaptive
from benchmarks.plain.choice import later
from benchmarks.plain.perception import COUNTS, Observer
from cogsure.engines.likelihood.tables.tracker import TableTracker


@part
def beside_psignifit():
    """A psychometric function beside psignifit's, on the counts of its own tests."""
    table, psignifit = pd.DataFrame(COUNTS), peers.module("psignifit").psignifit

    def ours():
        return list(cs.fit(cs.Psychometric(), table, workers=1).table.estimate)

    def theirs():
        found = psignifit(table.to_numpy(float), experiment_type="2AFC").parameter_estimate
        return [found[name] for name in ("threshold", "width", "lambda")]

    for name, values in {
        "cogsure": ours(),
        "psignifit": theirs(),
        "its tests": (4.645, 4.68, 0),
    }.items():
        chance = Observer(*values).chance(table.intensity).clip(0, 1 - 1e-15)
        loglik = (
            xlogy(table.correct, chance) + xlogy(table.trials - table.correct, 1 - chance)
        ).sum()
        yield {
            "source": name,
            "threshold, width, lapse": [f"{v:.3f}" for v in values],
            "log-likelihood": f"{loglik:.5f}",
        }
    yield race(*best_times({"ours": ours, "theirs": theirs}).values())


@part
def beside_adopy():
    """Chosen offers beside ADOpy's, on its own discounting example."""
    # ADOpy 0.4.1 uses aliases that NumPy has since dropped.
    vars(np).update(int=int, float=float)
    task = peers.module("adopy.tasks.dd")
    engine = peers.module("adopy").Engine(
        task.TaskDD(),
        task.ModelHyp(),
        {"t_ss": [0], "t_ll": adaptive.WEEKS, "r_ss": adaptive.AMOUNTS, "r_ll": [800]},
        {"k": np.logspace(-5, 0, 50), "tau": np.linspace(0, 5, 50)},
        {"choice": [0, 1]},
    )
    model, design = (
        cs.Discounting(bounds={"k": (1e-5, 1), "sensitivity": (0, 5)}),
        adaptive.offers(),
    )
    tracker, errors, seconds, trials = TableTracker(model, design), [], [], size(25, 5)
    # The logs of its grid, so that both estimates are scored as they are formed. tau = 0 has none.
    grid = np.log(np.maximum(engine.grid_param.to_numpy(), 0.05 * np.array([0, 1])))

    def theirs(truth, luck):
        engine.log_post = engine.log_prior.copy()
        engine._marg_log_lik = engine._ent_marg = engine._ent_cond = engine._mutual_info = None
        for draw in luck:
            offer = engine.get_design()
            shown = {"small": offer["r_ss"], "large": offer["r_ll"], "delay": offer["t_ll"]}
            engine.update(offer, {"choice": int(draw < later(shown, *truth))})
        return [np.log(engine.post_mean.to_numpy()), engine.post @ grid] - np.log(truth)

    spans = {"k": (1e-3, 0.3), "tau": (0.1, 3)}
    for truth, chance, luck in adaptive.simulated(later, design, spans, 8, trials):
        ours, own = timed(adaptive.run, tracker, chance, luck, [trials])
        peer, other = timed(theirs, truth, luck)
        errors.append(np.vstack([adaptive.log_errors(ours, truth), peer]))
        seconds.append((own, other))
    labels = ["cogsure", "ADOpy, post_mean", "ADOpy, mean of the log"]
    yield pd.DataFrame(adaptive.rms(errors), labels, model.free).rename_axis("RMS error of the log")
    yield {"work": "a trial"} | race(*np.mean(seconds, 0) / trials)
