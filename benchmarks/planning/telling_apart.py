"""Telling hyperbolic from exponential discounting, on trials that are simulated here."""

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import mean_and_error
from benchmarks.harness.options import size
from benchmarks.plain.choice import CURVES, arrays, later

MODELS = {curve: cs.Discounting(curve=curve) for curve in CURVES}
SMALL, DELAY = np.meshgrid(np.arange(2.5, 100, 2.5), [1, 3, 7, 14, 30, 60, 120, 180, 365, 730])
POOL = pd.DataFrame({"small": SMALL.ravel(), "large": 100.0, "delay": DELAY.ravel()})


def people(rng, count):
    """95% have k from 0.0005 to 0.2 a day, and a sensitivity from 0.05 to 0.8."""
    k, sensitivity = rng.normal(np.log([0.01, 0.2]), [1.5, 0.7], (count, 2)).T
    return pd.DataFrame({"k": np.exp(k), "sensitivity": np.exp(sensitivity)})


def chances(curve, who, offers):
    """(people, offers): of taking the later amount."""
    return later(arrays(offers), *who.to_numpy().T[..., None], curve=curve)


def trials(rng, curves, offers):
    """A new person for each of these curves."""
    who = people(rng, len(curves))
    both = [chances(curve, who, offers) for curve in CURVES]
    chance = np.where(np.equal(curves, "hyperbolic")[:, None], *both)
    data = offers[["small", "large", "delay"]].iloc[np.tile(np.arange(len(offers)), len(who))]
    subject, response = who.index.repeat(len(offers)), rng.random(chance.shape) < chance
    return data.assign(subject=subject, response=response.ravel().astype(int))


def compared(data):
    fits = {
        name: cs.fit(model, data, by="subject", n_resamples=100) for name, model in MODELS.items()
    }
    return cs.compare(fits, folds=0)


def right(rng, curve, offers, count):
    """For each new person: 1 if BIC picks their curve, and a half for a tie."""
    bic = compared(trials(rng, [curve] * size(count, 3), offers)).people
    bic = bic.pivot(index="subject", columns="model", values="bic")
    gap = bic.sum(axis=1) - 2 * bic[curve]
    return np.where(abs(gap) < 2e-3, 0.5, gap > 0)


def best_offers(rng, count):
    at = {curve: people(rng, size(500, 100)) for curve in CURVES}
    return cs.choose_stimuli(MODELS, POOL, count, at).design


@part
def rival_stimuli():
    """How often the true model is picked, with chosen and with random stimuli."""
    rng = np.random.default_rng(0)
    for count in size((20, 40), (20,)):
        offers = best_offers(rng, count)
        for curve in CURVES:
            row = {
                "true": curve,
                "trials": count,
                "chosen": mean_and_error(right(rng, curve, offers, 3000)),
            }
            for label, many in (("random", count), ("twice as many random", 2 * count)):
                drawn = (POOL.sample(many, random_state=rng) for _ in range(size(30, 2)))
                row[label] = mean_and_error([right(rng, curve, own, 100).mean() for own in drawn])
            yield row


@part
def telling_apart():
    """The predictions of `tell_apart`, beside `fit` and `compare`."""
    rng, share = np.random.default_rng(0), 0.85
    offers, at = best_offers(rng, 20), {curve: people(rng, size(2000, 200)) for curve in CURVES}
    found = cs.tell_apart(MODELS, offers, at, chance=0.85, share=share)
    for row in found.table.itertuples():
        curves = found.curves[(found.curves.model == row.model) & (found.curves.varied == "trials")]
        for own in (offers, pd.concat([offers] * int(row.trials // 20))):
            yield {
                "true": row.model,
                "size": f"{len(own)} trials",
                "predicted": np.interp(len(own), curves["size"], curves.chance),
                "found": mean_and_error(right(rng, row.model, own, 2000)),
            }
        picked = []
        for _ in range(size(150, 2)):
            truth = np.where(rng.random(int(row.people)) < share, row.model, row.rival)
            table = compared(trials(rng, truth, offers)).table.set_index("model")
            picked.append(table.protected_exceedance[row.model] > 0.95)
        yield {
            "true": row.model,
            "size": f"{row.people:.0f} people",
            "predicted": 0.85,
            "found": mean_and_error(picked),
        }
