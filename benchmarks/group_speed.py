# /// script
# requires-python = ">=3.12"
# dependencies = ["cogsure", "numpyro"]
# [tool.uv.sources]
# cogsure = { path = "..", editable = true }
# ///
"""Population effects from `cs.fit`, beside a hierarchical EZ sampler on the same summaries.

uv run benchmarks/group_speed.py
"""

import os
import warnings
from time import perf_counter

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.diagnostics import summary
from numpyro.infer import MCMC, NUTS, init_to_median

import cogsure as cs

CHAINS, WARMUP, DRAWS, TRIALS = 4, 1000, 1000, 100
numpyro.set_host_device_count(CHAINS)
# (term, parameter): the means of the intercept and the condition effect, and their SDs.
MEAN = np.array([[1.5, 1.3, 0.3], [0.3, 0, 0]])
SD = np.array([[0.45, 0.22, 0.05], [0.25, 0.1, 0.02]])


def study(people):
    rng = np.random.default_rng(2027)
    own = MEAN + SD * rng.standard_normal((people, 2, 3)).clip(-3, 3)
    at = dict(zip(cs.DDM.free, own.cumsum(1).reshape(-1, 3).T, strict=True))
    at |= {"subject": np.arange(people).repeat(2), "condition": np.tile(["a", "b"], people)}
    trials = cs.simulate(cs.DDM(), TRIALS, at, rng=rng)
    return trials, cs.fit(cs.DDM(), trials, by=["subject", "condition"]).summaries


def effects(data):
    return cs.fit(cs.DDM(), data, formula="~ condition", participant="subject").effects


def hierarchical(n, accuracy, mean_rt, var_rt):
    """Non-centred normal people, and a synthetic likelihood for (people, 2) summaries."""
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


def timed(run, repeats):
    best = np.inf
    for _ in range(repeats):
        start = perf_counter()
        run()
        best = min(best, perf_counter() - start)
    return best


def side_by_side():
    trials, summaries = study(50)
    columns = ("n", "accuracy", "mean_rt", "var_rt")
    data = [jnp.array(summaries[name].to_numpy(float).reshape(-1, 2)) for name in columns]
    kernel = NUTS(hierarchical, init_strategy=init_to_median)
    mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=DRAWS, num_chains=CHAINS, progress_bar=False)
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * ("/compile/" in event))
    )

    def sample():
        mcmc.run(jax.random.key(0), *data, extra_fields=("diverging",))
        jax.block_until_ready(mcmc.get_samples())

    def ours():
        return np.array([timed(lambda d=d: effects(d), 20) for d in (summaries, trials)])

    before, whole, after = ours(), timed(sample, 1), ours()
    # JAX compiles anew at each run, so its own record of that time is taken off.
    running = whole - sum(compiling)
    found = summary(mcmc.get_samples(group_by_chain=True))
    print(
        f"NumPyro, {CHAINS} chains of {WARMUP} + {DRAWS} on {os.cpu_count()} cores: {whole:.1f} s, "
        f"{running:.1f} s without compilation; largest R-hat "
        f"{max(site['r_hat'].max() for site in found.values()):.3f}, least ESS of an effect "
        f"{found['mean']['n_eff'].min():.0f}, "
        f"{mcmc.get_extra_fields()['diverging'].sum()} divergences"
    )
    for name, seconds in zip(("summaries", "trials"), np.minimum(before, after), strict=True):
        print(
            f"cogsure from {name}: {1000 * seconds:.1f} ms, {whole / seconds:,.0f}x; "
            f"{running / seconds:,.0f}x without compilation"
        )
    table = effects(summaries)[["parameter", "term", "estimate", "se"]].assign(
        sampler=found["mean"]["mean"].T.ravel(),
        sampler_sd=found["mean"]["std"].T.ravel(),
        truth=MEAN.T.ravel(),
    )
    print(table.round(4).to_string(index=False))


def scaling():
    rows = []
    for people in (100, 1000, 10_000):
        times = [1000 * timed(lambda d=d: effects(d), 3) for d in study(people)]
        rows.append((people, *times))
    table = pd.DataFrame(rows, columns=["people", "from trials, ms", "from summaries, ms"])
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    side_by_side()
    scaling()
