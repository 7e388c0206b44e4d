"""`diagnose`: can this design, or these draws, tell the parameters apart?"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import combinations
from typing import TYPE_CHECKING, Any

import pandas as pd

from cogsure.analysis.checks.diagnosis import Finding, derived, examine
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.distribution import Distribution
from cogsure.distribution.dependence import MEASURES
from cogsure.engines.experiment import Rivals
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Printable):
    #: Gravest first; empty if all is well.
    findings: tuple[Finding, ...]
    distribution: DisplayedDistribution
    remarks: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row a finding: kind, parameters, size, description and advice."""
        rows = [vars(one) | {"parameters": ", ".join(one.parameters)} for one in self.findings]
        return pd.DataFrame(rows, columns=[field.name for field in fields(Finding)])

    @property
    def dependence(self) -> pd.DataFrame:
        """A row a pair of parameters, with each measure."""
        names = self.distribution.names
        found = {measure: self.distribution.dependence(measure) for measure in MEASURES}
        rows = [
            [names[a], names[b], *(matrix[a, b] for matrix in found.values())]
            for a, b in combinations(range(len(names)), 2)
        ]
        return pd.DataFrame(rows, columns=["parameter", "with", *MEASURES])

    def plot(self) -> "Figure":
        """The pairs plot, titled with the findings."""
        figure = self.distribution.pairs()
        lines = [
            f"{one.kind}: {', '.join(one.parameters)}" for one in self.findings if one.parameters
        ]
        figure.suptitle("\n".join([figure.get_suptitle(), "; ".join(lines)]).strip(), wrap=True)
        return figure

    def printout(self) -> Printout:
        pairs = self.dependence.round(2)
        remarks = {
            "Found": [one.description for one in self.findings],
            "Advice": list(dict.fromkeys(one.advice for one in self.findings)),
            "Method": list(self.remarks),
        }
        verdict = (
            counted(len(self.findings), "finding")
            if self.findings
            else "no ridge, second mode, pile on a bound or notable bias"
        )
        return Printout(
            f"Diagnosis: {verdict}",
            [frame_grid(pairs)] if len(pairs) else [],
            {heading: lines for heading, lines in remarks.items() if lines},
        )


def diagnose(
    model: Model | Distribution,
    design: Any = None,
    at: Mapping[str, float] | None = None,
    *,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Diagnosis:
    """Name the ridges, modes, piles on bounds and biases of a design, or of one `Distribution`.

    With a model, the whole range is also searched for other values that fit the expected data,
    which draws alone may never show. The arguments are those of `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> design = {"x1": [1, 2], "x2": [1, 2], "trials": [50, 50]}
    >>> diagnose(cs.Linear(), design, {"b1": 1, "b2": 3}).findings[0].description
    'Flat ridge: the predictions stay exactly the same when b1 rises and b2 falls.'
    """
    if isinstance(model, Distribution):
        if design is not None or at is not None:
            raise InputError("A distribution is diagnosed as it is; leave out design and at.")
        idle = derived(model)
        found, rivals = model.cell(0), Rivals()
    else:
        if design is None or at is None:
            raise InputError("Give a model with a design and `at`, or a Distribution alone.")
        experiment, truth = read_experiment(model, design, columns), read_point(model, at)
        with progress("Refits"):
            found = experiment.sampling(truth, method, n_resamples, rng, workers)
        rivals = experiment.rivals(truth)
        idle = [name for name in found.names if name not in model.free]
    remarks = [f"{found.method}, {found.effective_size:,.0f} effective draws", *found.remarks]
    if 0 < len(idle) < len(found.names):
        remarks.append(f"Left out, as constant or given by the others: {', '.join(idle)}.")
        found = found.marginal(*(name for name in found.names if name not in idle))
    if found.effective_size < 100:
        raise InputError(
            f"A diagnosis needs 100 effective draws or more, not {found.effective_size:.0f}."
        )
    return Diagnosis(tuple(examine(found, rivals)), DisplayedDistribution.of(found), tuple(remarks))
