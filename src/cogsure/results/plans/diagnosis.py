"""The result of `diagnose`."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import pandas as pd
from typing_extensions import Self

from cogsure.analysis.checks.diagnosis import Examination
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.distribution.findings import Finding, dependence_table, finding
from cogsure.results.plans.words import method_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Printable):
    #: Gravest first; empty if all is well.
    findings: tuple[Finding, ...]
    distribution: DisplayedDistribution
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, found: Examination) -> Self:
        distribution, idle = DisplayedDistribution.of(found.distribution), found.left_out
        remarks = [method_words(distribution), *distribution.remarks]
        if idle:
            remarks.append(f"Left out, as constant or given by the others: {', '.join(idle)}.")
        return cls(tuple(map(finding, found.notes)), distribution, tuple(remarks))

    @property
    def table(self) -> pd.DataFrame:
        """A row a finding: kind, parameters, size, description and advice."""
        rows = [vars(one) | {"parameters": ", ".join(one.parameters)} for one in self.findings]
        return pd.DataFrame(rows, columns=[field.name for field in fields(Finding)])

    @property
    def dependence(self) -> pd.DataFrame:
        """A row a pair of parameters, with each measure."""
        return dependence_table(self.distribution)

    def plot(self) -> "Figure":
        """The pairs plot, titled with the findings."""
        figure = self.distribution.pairs()
        found = self.table[["kind", "parameters"]].to_numpy()
        lines = [f"{kind}: {parameters}" for kind, parameters in found if parameters]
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
