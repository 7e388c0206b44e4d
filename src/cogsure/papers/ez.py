"""The four studies of Vandekerckhove and Fox (2026), with the paper's coverage beside ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogsure.analysis.planning.calibration import Departures, calibrate
from cogsure.core.arrays import Array, Seed
from cogsure.engines import lattice
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.ez.censoring import DiffusionSummarizer
from cogsure.engines.ez.experiment import EZExperiment, fit_summaries
from cogsure.io.columns.formulas import build_designs
from cogsure.models.base.ez import METHODS, SummaryModel
from cogsure.models.diffusion.cdm import CDM
from cogsure.models.diffusion.ddm import DDM
from cogsure.results.plans.calibration import performance_tables
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRIALS = 100
PROTOCOLS = ("summaries", "trials")


@dataclass(frozen=True)
class PaperStudy:
    model: SummaryModel
    #: By parameter: the true weights, and the paper's coverage of each in percent.
    weights: dict[str, list[float]]
    paper: dict[str, list[float]]
    #: In a Study 2, three conditions have a weight each, and the fourth shares this one.
    shared: dict[str, int] | None = None
    paper_joint: float = np.nan


STUDIES = {
    "DDM 1": PaperStudy(
        DDM(),
        {"drift": [0.5], "boundary": [1], "ndt": [0.2]},
        {"drift": [94.8], "boundary": [95.5], "ndt": [96.0]},
        paper_joint=87.7,
    ),
    "DDM 2": PaperStudy(
        DDM(),
        {"drift": [0.4, 0.8, 1.2], "boundary": [1, 1.5, 2], "ndt": [0.2, 0.3, 0.4]},
        {"drift": [94.6, 94.2, 98.0], "boundary": [95.7, 94.9, 96.6], "ndt": [96.2, 94.3, 94.7]},
        {"drift": 1, "boundary": 2, "ndt": 0},
    ),
    "CDM 1": PaperStudy(
        CDM(),
        {"angle": [0], "drift": [1], "boundary": [1], "ndt": [0.2]},
        {"angle": [93.9], "drift": [94.3], "boundary": [95.2], "ndt": [94.8]},
        paper_joint=82.4,
    ),
    "CDM 2": PaperStudy(
        CDM(),
        {
            "angle": [0, 0.5, 1],
            "drift": [0.5, 0.7, 0.9],
            "boundary": [0.8, 1, 1.2],
            "ndt": [0.15, 0.2, 0.25],
        },
        {
            "angle": [89.5, 94.5, 94.2],
            "drift": [94.5, 94.4, 89.3],
            "boundary": [95.8, 94.8, 93.0],
            "ndt": [95.8, 94.6, 95.7],
        },
        {"angle": 1, "drift": 1, "boundary": 0, "ndt": 2},
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class EZReproduction(Printable):
    #: A row a study and weight: the coverage in percent in the `paper`, and ours for each
    #: protocol and law.
    table: pd.DataFrame
    #: The seconds that each study, protocol and law took.
    seconds: pd.DataFrame
    n_replicates: int

    @property
    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        """What draws each figure, by the ending of its file's name."""
        return {"": self.plot}

    def plot(self) -> "Figure":
        from cogsure.results.figures.coverage import comparison_plot

        names = self.table.study + ": " + self.table.parameter + " " + self.table.term
        rows = self.table.parameter != "all at once"
        return comparison_plot(list(names[rows]), self.table.loc[rows, "paper":], self._title)

    def printout(self) -> Printout:
        error = 100 * (0.95 * 0.05 / self.n_replicates) ** 0.5
        remarks = {
            "Summaries": [
                "The paper's protocol: the observed summaries are drawn from the published law. "
                "That law then cannot fail, and the calibrated one, made for trials, does not fit."
            ],
            "Trials": ["Exactly simulated trials, screened and fitted as a user's would be."],
            "Error": [
                f"A coverage near 95% has a Monte Carlo error of {error:.1f} points at most."
            ],
        }
        grids = [frame_grid(self.table.round(1)), frame_grid(self.seconds.round(2), "Seconds")]
        return Printout(self._title, grids, remarks)

    @property
    def _title(self) -> str:
        return f"EZ bootstrap: coverage (%) of 95% intervals, {self.n_replicates:,} replications"


def reproduce_ez(n_replicates: int = 10_000, rng: Seed = None, workers: int = -1) -> EZReproduction:
    tables, seconds = [], []
    for name, study in STUDIES.items():
        coverage, times = {}, {}
        for protocol in PROTOCOLS:
            for method in reversed(METHODS):
                start, column = perf_counter(), f"{protocol}, {method}"
                with progress(f"{name}: {column}"):
                    table, joint = run_study(study, protocol, method, n_replicates, rng, workers)
                coverage[column] = 100 * np.append(table.coverage, joint.coverage)
                times[column] = perf_counter() - start
        labels = {
            "parameter": [*table.parameter, "all at once"],
            "term": [*table.get("term", [""] * len(table)), ""],
            "paper": np.concatenate([*study.paper.values(), [study.paper_joint]]),
        }
        tables.append(pd.DataFrame({"study": name, **labels, **coverage}))
        seconds.append({"study": name, **times})
    return EZReproduction(pd.concat(tables, ignore_index=True), pd.DataFrame(seconds), n_replicates)


def run_study(
    study: PaperStudy,
    protocol: str,
    method: str,
    n_replicates: int,
    rng: Seed = None,
    workers: int = -1,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    experiment = EZExperiment(DiffusionSummarizer(study.model), TRIALS)
    matrices = {name: np.eye(3)[[0, 1, 2, fourth]] for name, fourth in (study.shared or {}).items()}
    at = {name: matrices.get(name, np.eye(1)) @ values for name, values in study.weights.items()}
    keys = pd.DataFrame(index=range(4 if matrices else 1))
    fit: Callable[..., Estimates] = (
        Departures().fit if protocol == "trials" else _fit_drawn_summaries
    )
    found = calibrate(
        experiment,
        partial(fit, experiment, Settings(method, workers=1)),
        at,
        build_designs(list(at), keys, None, matrices),
        n_replicates=n_replicates,
        confidence_level=0.95,
        rng=rng,
        workers=workers,
    )
    return performance_tables(found, keys, TRIALS)


def _fit_drawn_summaries(
    experiment: EZExperiment, settings: Settings, rng: np.random.Generator, at: dict[str, Array]
) -> Estimates:
    """Draw from the published law at the truth; forward turns the draws back into summaries."""
    model, like = experiment.model, {"n": np.float64(experiment.trials)}
    cells = []
    for values in zip(*(columns[0] for columns in at.values()), strict=True):
        expected = model.complete(model.expect(like, dict(zip(at, values, strict=True))))
        law = model.law(expected, "published")
        # Stratified, so that what differs from the paper's figures is its noise and not ours.
        points = lattice.uniform(law.dimensions, len(at["ndt"]), rng)
        normal = ndtri(
            rng.permutation(points + rng.uniform(-0.5, 0.5, points.shape) / points.shape[1], axis=1)
        )
        cells.append(np.reshape(law.draw(normal, *map(np.asarray, law.constants)), (len(at), -1)))
    drawn = dict(zip(at, np.stack(cells, axis=-1), strict=True))
    return fit_summaries(model, model.expect(like, drawn), settings)
