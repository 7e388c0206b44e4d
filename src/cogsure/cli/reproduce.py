"""`cogsure reproduce`."""

import cogsure as cs
from cogsure.cli.arguments import NO_OUTPUTS, Outputs, Run, keywords


def reproduce(
    paper: str,
    /,
    *,
    n_replicates: int = 10_000,
    run: Run | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Run a source paper's studies, and print its numbers beside ours.

    Parameters
    ----------
    paper
        ez-bootstrap
    n_replicates
        The number of replications of each study.
    """
    from cogsure.cli.output import deliver

    result = cs.reproduce(paper, n_replicates=n_replicates, **keywords(run))
    deliver(result, tables=[(outputs.out, result.table)], figures=[(outputs.plot, result.plot)])
