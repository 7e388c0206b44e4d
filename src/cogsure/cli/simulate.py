"""`cogsure simulate`."""

from pathlib import Path

import cogsure as cs
from cogsure.cli.arguments import ModelOptions, build_model, numbers


def simulate(
    model: str,
    design: int,
    /,
    *,
    at: list[str],
    out: Path,
    rng: int | None = None,
    options: ModelOptions | None = None,
) -> None:
    """Simulate trials from a model.

    Parameters
    ----------
    model
        ddm
    design
        The number of trials.
    at
        The parameters, such as drift=1,boundary=1.2,ndt=0.3.
    out
        Write the trials here: .csv, .tsv, .json or .parquet.
    rng
        A seed.
    """
    from cogsure.cli.output import deliver

    trials = cs.simulate(build_model(model, options), design, numbers("--at", at), rng=rng)
    deliver(f"Simulated {len(trials):,} rows.", tables=[(out, trials)])
