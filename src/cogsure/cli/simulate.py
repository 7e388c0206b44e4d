"""`cogsure simulate`."""

from pathlib import Path

import cogsure as cs
from cogsure.cli.arguments import (
    Columns,
    Deadline,
    DesignName,
    ModelName,
    ModelOptions,
    Rng,
    TrueParameters,
    build_model,
    design_of,
    numbers,
    pairs,
)


def simulate(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    out: Path,
    deadline: Deadline = None,
    column: Columns = None,
    rng: Rng = None,
    options: ModelOptions | None = None,
) -> None:
    """Simulate trials from a model.

    Parameters
    ----------
    out
        Write the trials here: .csv, .tsv, .xlsx, .json or .parquet.
    """
    from cogsure.cli.output import deliver

    given = (build_model(model, options), design_of(design), numbers("--at", at))
    trials = cs.simulate(*given, deadline=deadline, columns=pairs("--column", column), rng=rng)
    deliver(f"Simulated {len(trials):,} rows.", tables=[(out, trials)], inputs=[model, design])
