"""The `Verdict` on a `Fit`, from all of its checks."""

import os
from typing import TYPE_CHECKING

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.ez.assumptions.signs import MIN_TRIALS
from cogsure.engines.ez.assumptions.study import Study
from cogsure.models.diffusion.ez_diffusion import Diffusion
from cogsure.results.fit.checks import check_fit
from cogsure.results.fit.people import conditions
from cogsure.results.fit.population import Population
from cogsure.results.fit.verdict import Concern, Verdict, flag_concerns
from cogsure.results.text.findings import describe

if TYPE_CHECKING:
    from cogsure.results.fit.result import Fit


def judge(fit: "Fit") -> Verdict:
    cells, model = fit._cells, fit.model
    if isinstance(model, Diffusion):
        concerns, checked, unchecked = _assumptions(fit, model)
    else:
        made, unchecked = check_fit(fit, fit.distribution.estimate)
        every = tuple(quantity.name for quantity in model.parameters)
        concerns = [Concern(one.names[0], one.concern, every) for one in made if one.concern]
        checked = [_lower(one.heading) for one in made if one.names]
    concerns += cells.timeouts.concerns() if cells.timeouts else []
    size = len(cells.n)
    rare = {flag: mask for flag, mask in fit.flags.items() if flag.harmless and _few(mask)}
    concerns += flag_concerns({f: mask for f, mask in fit.flags.items() if f not in rare}, size)
    concerns += [
        Concern(without_folders(fit, loss), "Check that you meant this.") for loss in cells.concerns
    ]
    concerns += fit._constraints.concerns if fit._constraints else []
    if isinstance(fit._constraints, Population) and fit._has_formula:
        concerns += fit._constraints.misfit(fit.measurements)
    noted = tuple(one.point for one in flag_concerns(rare, size))
    checked = ["each cell's estimates", *checked]
    return Verdict(concerns, tuple(checked), tuple(map(_lower, unchecked)), noted)


def _few(cells: Array) -> bool:
    """Whether these are too few of a study's cells to move its means."""
    return cells.size >= 10 and bool(cells.mean() <= 0.2)


def without_folders(fit: "Fit", line: str) -> str:
    """A result is for sharing, and the folders above the data often name the user."""
    for folder in sorted({str(p.parent) for p in fit.paths if p.is_absolute()}, reverse=True):
        line = line.replace(folder.rstrip(os.sep) + os.sep, "")
    return line


def _assumptions(fit: "Fit", model: Diffusion) -> tuple[list[Concern], list[str], list[str]]:
    cells, estimate = fit._cells, fit.distribution.estimate
    if cells.signs is None or cells.timeouts is None:
        return [], [], ["the model's assumptions, which only trials can test."]
    if not (cells.signs["n"] * np.isfinite(estimate["ndt"])).any():
        return [], [], [f"the model's assumptions: no cell has estimates and {MIN_TRIALS} trials."]
    study = Study.of(model, cells.signs, estimate, cells.timeouts.window, cells.timeouts.late)
    concerns = []
    for finding in study.findings(conditions(cells.keys)):
        typical = {
            name: np.nanmedian(abs(estimate[name][finding.cells])) for name in finding.harm.bends
        }
        text = describe(finding, typical, model.unscaled(1, finding.harm.area, 0)[0])
        where = "" if finding.cells.all() else " and ".join(sorted(finding.conditions))
        concerns.append(
            Concern(finding.name, text, tuple(finding.harm.bends), where, finding.cells)
        )
    checked = ["a deadline", "slow and fast errors", "guesses", "the shape of the RTs"]
    checked += ["a response bias"] * ("side" in cells.signs)
    return concerns, checked, []


def _lower(heading: str) -> str:
    return heading if heading[1].isupper() else heading[0].lower() + heading[1:]
