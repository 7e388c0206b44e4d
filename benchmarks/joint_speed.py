"""A joint population beside NumPyro on the same model, and its time from 30 to 10,000 people.

python benchmarks/joint_speed.py [numpyro] [scaling] [--choices FILE]

NumPyro must be installed. It runs four chains of 1,000 warm-up steps and 1,000 draws, one after
another, with non-centred people, an LKJ prior on their correlations and wide priors on the rest.
--choices gives real choices between gambles in place of simulated ones, with the columns
participant, a_x1 to b_p2 and chose_a.
"""

import argparse
import warnings
from time import perf_counter

import numpy as np
import pandas as pd
from likelihood_cases import two_outcomes
from population_cases import cases

import cogsure as cs


def study(name, people):
    case, rng = cases()[name], np.random.default_rng(2027)
    labels = {"person": np.arange(people), "group": np.arange(people) % 2}
    return case.model, case.simulate(rng, labels, case.draw(rng, people))


def ours(model, trials):
    start = perf_counter()
    fit = cs.fit(model, trials, formula="~ group", participant="person", workers=1)
    return fit.effects, fit.between, fit.shrunken, perf_counter() - start


def sampled(model, trials):
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions as dist

    person = pd.factorize(trials.person, sort=True)[0]
    group, size = trials.groupby("person").group.first().to_numpy(), len(model.free)
    lower, upper = np.transpose([(q.lower, q.upper) for q in model.parameters])
    x = two_outcomes(trials) if "a_x1" in trials else trials
    x = {name: column.to_numpy(float) for name, column in x.items()}

    def prospects(alpha, gamma, loss_aversion, sensitivity):
        def weight(p):
            p = p.clip(1e-6, 1 - 1e-6)
            return p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)

        def value(side):
            one, two, p = x[f"{side}_x1"], x[f"{side}_x2"], x[f"{side}_p1"]
            first, second = (
                (v != 0) * abs(v + (v == 0)) ** alpha * jnp.where(v < 0, -loss_aversion, 1)
                for v in (one, two)
            )
            rest = jnp.where(one * two < 0, weight(1 - p), 1 - weight(p))
            return weight(p) * first + rest * second

        return sensitivity * (value("a") - value("b"))

    def discounted(k, sensitivity):
        return sensitivity * (x["large"] / (1 + k * x["delay"]) - x["small"])

    def hierarchy():
        weights = numpyro.sample("weights", dist.Normal(0, 5).expand([size, 2]))
        sd = numpyro.sample("sd", dist.HalfNormal(2).expand([size]))
        root = sd[:, None] * numpyro.sample("root", dist.LKJCholesky(size))
        white = numpyro.sample("white", dist.Normal().expand([size, len(group)]))
        own = numpyro.deterministic("own", weights[:, :1] + weights[:, 1:] * group + root @ white)
        values = jnp.exp(own).T.clip(lower, upper)[person].T
        odds = (prospects if "a_x1" in x else discounted)(*values)
        numpyro.sample("response", dist.Bernoulli(logits=odds), obs=trials.response.to_numpy())

    start = perf_counter()
    kernel = numpyro.infer.NUTS(hierarchy, init_strategy=numpyro.infer.init_to_median)
    chains = numpyro.infer.MCMC(
        kernel,
        num_warmup=1000,
        num_samples=1000,
        num_chains=4,
        chain_method="sequential",
        progress_bar=False,
    )
    chains.run(jax.random.key(0))
    draws = {name: np.asarray(values) for name, values in chains.get_samples().items()}
    return draws, perf_counter() - start


def beside(label, model, trials):
    ours(model, trials)
    effects, between, shrunken, seconds = ours(model, trials)
    draws, theirs = sampled(model, trials)
    weights, own = draws["weights"].reshape(4000, -1), draws["own"].swapaxes(1, 2).reshape(4000, -1)
    gaps = abs(effects.estimate - weights.mean(0)) / effects.se
    spread = abs(between.sd - np.median(draws["sd"], 0)) / draws["sd"].std(0)
    people = abs(np.log(shrunken.estimate) - own.mean(0)) / own.std(0)
    ratio = effects.se / weights.std(0)
    print(
        f"{label}: {seconds:.3f} s against {theirs:.1f} s, {theirs / seconds:.0f} times. Largest "
        f"gaps in SEs: effects {gaps.max():.2f}, SDs {spread.max():.2f}, shrunken values "
        f"{people.max():.2f} (median {people.median():.2f}). SEs are {ratio.min():.2f} to "
        f"{ratio.max():.2f} of the posterior's SDs.",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["numpyro", "scaling"])
    parser.add_argument("--choices")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    if options.choices:
        real = pd.read_csv(options.choices)
        real = real.rename(columns={"participant": "person", "chose_a": "response"})
        beside("real choices", cs.CPT(), real.assign(group=real.person % 2))
    elif "numpyro" in options.parts:
        for name in ("cpt", "discounting"):
            beside(name, *study(name, 30))
    for name in ("cpt", "discounting", "tree") if "scaling" in options.parts else ():
        times = [f"{ours(*study(name, people))[-1]:.2f}" for people in (30, 100, 1000, 10_000)]
        print(f"{name}, seconds for 30, 100, 1,000 and 10,000 people: {', '.join(times)}")
