"""`cogsure reproduce`."""

from pathlib import Path

import cogsure as cs
from cogsure.cli.arguments import NO_OUTPUTS, Outputs, Run, keywords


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
    deliver(result, [(outputs.out, result.table)], figures, [pairs] if pairs else [])
