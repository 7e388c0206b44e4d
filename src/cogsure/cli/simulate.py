"""`cogsure simulate`."""

from pathlib import Path

import cogsure as cs
from cogsure.cli.arguments import ModelName, ModelOptions, TrueParameters, build_model, numbers


def simulate(
    model: ModelName,
    design: int,
    /,
    *,
    at: TrueParameters,
    out: Path,
    rng: int | None = None,
    options: ModelOptions | None = None,
) -> None:
    """Simulate trials from a model.

    Parameters
    ----------
    design
        The number of trials.
    out
        Write the trials here: .csv, .tsv, .json or .parquet.
    rng
        A seed.
    """
    from cogsure.cli.output import deliver

    trials = cs.simulate(build_model(model, options), design, numbers("--at", at), rng=rng)
    deliver(f"Simulated {len(trials):,} rows.", tables=[(out, trials)])
