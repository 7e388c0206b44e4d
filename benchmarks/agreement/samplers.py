"""Population fits beside NumPyro's, from four chains of 1,000 warm-up steps and 1,000 draws."""

from functools import partial

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.groups.people import populations
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.counting import span
from benchmarks.harness.options import one_of, size
from benchmarks.harness.tables import race
from benchmarks.harness.timing import best_time, timed
from benchmarks.plain.choice import WEIGHTS, advantage, patience, two_outcomes

# (term, parameter): the means of the intercept and the condition effect, and their SDs.
MEAN = np.array([[1.5, 1.3, 0.3], [0.3, 0, 0]])
SD = np.array([[0.45, 0.22, 0.05], [0.25, 0.1, 0.02]])


def ez_study(people):
    """A function that fits people in two conditions."""
    rng = np.random.default_rng(2027)
    own = MEAN + SD * rng.standard_normal((people, 2, 3)).clip(-3, 3)
    at = dict(zip(cs.DDM.free, own.cumsum(1).reshape(-1, 3).T, strict=True))
    at |= {"person": np.arange(people).repeat(2), "condition": np.tile(["a", "b"], people)}
    trials = cs.simulate(cs.DDM(), 100, at, rng=rng)
    return partial(cs.fit, cs.DDM(), trials, formula="~ condition", participant="person", workers=1)


def joint_study(name, people):
    """The trials of two groups, and a function that fits them."""
    case, rng = populations()[name], np.random.default_rng(2027)
    labels = {"person": np.arange(people), "group": np.arange(people) % 2}
    trials = case.simulate(rng, labels, case.draw(rng, people))

    def fit():
        found = cs.fit(case.model, trials, formula="~ group", participant="person", workers=1)
        return found.effects, found.between, found.shrunken

    return trials, fit


def sample(model):
    """The draws and their seconds, with one chain after another and compiling included."""
    infer, steps = peers.module("numpyro.infer"), size(1000, 10)
    kernel = infer.NUTS(model, init_strategy=infer.init_to_median)
    chains = infer.MCMC(
        kernel,
        num_warmup=steps,
        num_samples=steps,
        num_chains=size(4, 1),
        chain_method="sequential",
        progress_bar=False,
    )

    def run():
        chains.run(peers.module("jax").random.key(0))
        return {name: np.asarray(values) for name, values in chains.get_samples().items()}

    return timed(run)


def libraries():
    return map(peers.module, ("numpyro", "numpyro.distributions", "jax.numpy"))


def ez_hierarchy(summaries):
    """Non-centred normal people, and a synthetic likelihood for their summaries."""
    numpyro, dist, jnp = libraries()
    columns = "n", "accuracy", "mean_rt", "var_rt"
    summaries = summaries.sort_values(["person", "condition"])
    n, accuracy, mean_rt, var_rt = (
        jnp.array(summaries[name].to_numpy(float).reshape(-1, 2)) for name in columns
    )

    def hierarchy():
        scale = jnp.array([1, 0.5, 0.1])
        mean = numpyro.sample("mean", dist.Normal(jnp.array([[1, 1.5, 0.3], [0, 0, 0]]), scale))
        sd = numpyro.sample("sd", dist.HalfNormal(jnp.stack([scale, scale]) / 2))
        score = numpyro.sample("score", dist.Normal().expand((len(n), 2, 3)))
        drift, boundary, ndt = jnp.moveaxis((mean + sd * score).cumsum(1), -1, 0)
        radius = boundary / 2
        # The moments are even in the strength, and 0/0 at zero.
        h = jnp.maximum(abs(radius * drift), 0.05)
        time = radius**2 * jnp.tanh(h) / h
        variance = radius**4 * (jnp.tanh(h) - h / jnp.cosh(h) ** 2) / h**3
        correct = jnp.rint(n * accuracy)
        numpyro.sample("correct", dist.Binomial(n, logits=boundary * drift), obs=correct)
        numpyro.sample("mean_rt", dist.Normal(ndt + time, jnp.sqrt(variance / n)), obs=mean_rt)
        numpyro.sample("var_rt", dist.Gamma((n - 1) / 2, (n - 1) / (2 * variance)), obs=var_rt)

    return hierarchy


def joint_hierarchy(name, trials):
    """Non-centred people, an LKJ prior on their correlations, and wide priors on the rest."""
    numpyro, dist, jnp = libraries()
    person, group = (
        pd.factorize(trials.person, sort=True)[0],
        trials.groupby("person").group.first().to_numpy(),
    )
    lower, upper = np.transpose([(q.lower, q.upper) for q in populations()[name].model.parameters])
    x = {
        k: own.to_numpy(float)
        for k, own in (two_outcomes(trials) if name == "cpt" else trials).items()
    }
    count = len(lower)

    def prospects(x, alpha, gamma, loss_aversion, sensitivity):
        # The slopes must stay finite at outcomes of 0, and at chances of 0 and 1.
        return sensitivity * advantage(
            x,
            lambda v: (v != 0) * abs(v + (v == 0)) ** alpha * jnp.where(v < 0, -loss_aversion, 1),
            lambda p, _: WEIGHTS["tversky-kahneman"](p.clip(1e-6, 1 - 1e-6), gamma),
            jnp.where,
        )

    def hierarchy():
        weights = numpyro.sample("weights", dist.Normal(0, 5).expand([count, 2]))
        sd = numpyro.sample("sd", dist.HalfNormal(2).expand([count]))
        root = sd[:, None] * numpyro.sample("root", dist.LKJCholesky(count))
        white = numpyro.sample("white", dist.Normal().expand([count, len(group)]))
        own = numpyro.deterministic("own", weights[:, :1] + weights[:, 1:] * group + root @ white)
        odds = (prospects if name == "cpt" else patience)(
            x, *jnp.exp(own).T.clip(lower, upper)[person].T
        )
        numpyro.sample("response", dist.Bernoulli(logits=odds), obs=trials.response.to_numpy())

    return hierarchy


def against(effects, draws):
    return {
        "largest gap in an effect, SEs": (abs(effects.estimate - draws.mean(0)) / effects.se).max(),
        "SEs over the posterior's SDs": span(effects.se / draws.std(0), 2),
    }


MODELS = ("ddm", "discounting", "cpt")


@part
def beside_numpyro(*models: one_of(MODELS)):
    """Population effects beside those of a sampler."""
    for name in models or MODELS:
        if name == "ddm":
            fit = ez_study(50)
            draws, theirs = sample(ez_hierarchy(fit().summaries))
            found = against(fit().effects, draws["mean"].swapaxes(1, 2).reshape(-1, 6))
        else:
            trials, fit = joint_study(name, 30)
            (effects, between, shrunken), (draws, theirs) = (
                fit(),
                sample(joint_hierarchy(name, trials)),
            )
            sd, own = draws["sd"], draws["own"].swapaxes(1, 2).reshape(len(draws["sd"]), -1)
            found = against(effects, draws["weights"].reshape(len(sd), -1)) | {
                "in an SD": (abs(between.sd - np.median(sd, 0)) / sd.std(0)).max(),
                "in a shrunken value": (
                    abs(np.log(shrunken.estimate) - own.mean(0)) / own.std(0)
                ).max(),
            }
        yield {"model": name, **found, **race(best_time(fit), theirs)}
