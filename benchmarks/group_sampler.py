# /// script
# requires-python = ">=3.12"
# dependencies = ["cogsure", "numpyro"]
# [tool.uv.sources]
# cogsure = { path = "..", editable = true }
# ///
"""Population effects from `cs.fit`, beside a hierarchical EZ sampler on the same summaries.

uv run benchmarks/group_sampler.py
"""

import os
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from group_speed import MEAN, effects, study, timed
from numpyro.diagnostics import summary
from numpyro.infer import MCMC, NUTS, init_to_median

import cogsure as cs

CHAINS, WARMUP, DRAWS = 4, 1000, 1000
numpyro.set_host_device_count(CHAINS)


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


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    side_by_side()
