"""`cogsure simulate`, `calibrate` and `reproduce`: simulated trials, and studies of them."""

from pathlib import Path

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    PLAIN_JOB,
    Columns,
    Deadline,
    DesignName,
    Intervals,
    Job,
    ModelName,
    ModelOptions,
    Outputs,
    Rng,
    Run,
    TrueParameters,
    keywords,
)
from cogsure.cli.models import build_model
from cogsure.cli.values import design_names, design_of, ends, numbers, pairs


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
    from cogsure.cli.output import deliver, expect

    expect([out])
    given = (build_model(model, keywords(options)), design_of(design), numbers("--at", at))
    trials = cs.simulate(*given, deadline=deadline, columns=pairs("--column", column), rng=rng)
    said = [f"Simulated {len(trials):,} rows.", *trials.attrs.get("assumed", ())]
    deliver("\n".join(said), tables=[(out, trials)])


def calibrate(
    model: ModelName,
    /,
    *design: str,
    at: TrueParameters,
    deadline: Deadline = None,
    contaminants: float = 0.0,
    contaminant_rt: str = "0.1:3",
    variability: list[str] | None = None,
    screen: bool = True,
    n_replicates: int = 2000,
    intervals: Intervals | None = None,
    job: Job = PLAIN_JOB,
) -> None:
    """Check a model's intervals on simulated trials: coverage, bias, RMSE and width.

    Parameters
    ----------
    design
        Numbers of trials, such as 40,100,400, or files with a row a stimulus.
    contaminants
        The share of trials to replace by blind guesses.
    contaminant_rt
        The range of their RTs, in seconds, as low:high.
    variability
        SDs from trial to trial, such as drift=1.
    screen
        Whether to leave out anticipations and gross lapses.
    n_replicates
        The number of simulated studies.
    """
    result = job.call(
        cs.calibrate,
        model,
        [design_of(name) for name in design_names(design)],
        numbers("--at", at),
        deadline=deadline,
        contaminants=contaminants,
        contaminant_rt=ends("--contaminant-rt", contaminant_rt),
        variability=numbers("--variability", variability),
        screen=screen,
        n_replicates=n_replicates,
        **keywords(intervals),
    )
    job.deliver(result)


def reproduce(
    paper: str,
    /,
    *,
    pairs: Path | None = None,
    n_replicates: int | None = None,
    run: Run | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Run a source paper's studies, and print its numbers beside ours.

    Parameters
    ----------
    paper
        ez-bootstrap or kl. For kl, --plot figure.png writes figure-1.png, figure-2.png and so on.
    pairs
        kl: the file of Glöckner and Pachur's pairs of gambles, for the CPT results.
    n_replicates
        The replications of each ez-bootstrap study (10,000), or kl's resampled designs (200).
    """
    from cogsure.cli.output import deliver

    result = cs.reproduce(paper, pairs=pairs, n_replicates=n_replicates, **keywords(run))
    figures = [
        (outputs.plot and outputs.plot.with_stem(outputs.plot.stem + suffix), draw)
        for suffix, draw in result.figures.items()
    ]
    deliver(result, [(outputs.out, result.table)], figures)
