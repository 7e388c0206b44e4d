"""The HTML report of a `Fit`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cogsure.api.fit_checks import NO_TRIALS, check_fit
from cogsure.api.methods import methods_paragraph, references
from cogsure.api.population import Population
from cogsure.api.sensitivity import HEADING, sensitivity
from cogsure.models.likelihood import LikelihoodModel
from cogsure.report import estimates
from cogsure.report.frames import frame_grid
from cogsure.report.page import Block, Picture, Section, render
from cogsure.report.printout import counted

if TYPE_CHECKING:
    from cogsure.api.fitted import Fit

__all__ = ["fit_report", "methods_paragraph"]


def fit_report(fit: "Fit") -> str:
    """One self-contained page: verdict, data, estimates, effects, checks and methods."""
    made, omitted = _checks(fit)
    cells = len(fit._cells.n)
    concerns = [
        f"Flagged in {mask.sum():,} of {counted(cells, 'cell')}: {flag.name}. {flag.advice}"
        for flag, mask in fit.flags.items()
    ]
    concerns += [f"In reading: {loss}." for loss in _without_folders(fit, fit._cells.concerns)]
    if fit._constraints:
        concerns += [f"There is {name}. {text}" for name, text in fit._constraints.concerns.items()]
    concerns += [section.concern for section in made if section.concern]
    checked = [
        one.heading if one.heading[1].isupper() else one.heading[0].lower() + one.heading[1:]
        for one in made
    ]
    scope = f"Checked: {'; '.join(['each cell’s estimates', *checked])}."
    left_out: list[Block] = [Section("Checks left out", [omitted])] if omitted else []
    paragraph = methods_paragraph(fit)
    cited = references(paragraph)
    return render(
        f"{fit.model.name} fit: {counted(cells, 'cell')}, {counted(fit._cells.n.sum(), 'trial')}",
        f"Read with care: {counted(len(concerns), 'point')} to weigh before you report this fit."
        if concerns
        else "The checks that were made found nothing amiss.",
        concerns,
        scope + " Some checks were left out; see Checks." * bool(omitted),
        [
            _data(fit),
            _estimates(fit),
            *_effects(fit),
            Section("Checks", [*made, *left_out]),
            Section("Methods", [paragraph, *[Section("References", [cited])] * bool(cited)]),
        ],
    )


def _checks(fit: "Fit") -> tuple[list[Section], list[str]]:
    model, cells = fit.model, fit._cells
    if isinstance(model, LikelihoodModel):
        return check_fit(fit, None)
    layout = model.layouts[0]
    timed = any(column.name == "rt" for column in layout.columns)
    if cells.trials is None or cells.settings is None:
        made, omitted = check_fit(fit, None)
        return made, omitted + [f"{HEADING}: {NO_TRIALS}."] * timed
    raw = cells.trials()
    kept, _ = cells.settings.screening.apply(raw, layout)
    made, omitted = check_fit(fit, kept)
    return made + ([sensitivity(fit, model, cells.settings, raw, kept)] if timed else []), omitted


def _without_folders(fit: "Fit", lines: Sequence[str]) -> list[str]:
    """A report is for sharing, and the folders above the data often name the user."""
    reading = list(lines)
    for folder in sorted(
        {str(path.parent) for path in fit.paths if path.is_absolute()}, reverse=True
    ):
        reading = [line.replace(folder.rstrip(os.sep) + os.sep, "") for line in reading]
    return reading


def _data(fit: "Fit") -> Section:
    blocks: list[Block] = [
        _without_folders(fit, fit.reading),
        f"Left out: {' '.join(fit._cells.losses())}",
    ]
    if len(fit.exclusions):
        blocks.append(frame_grid(fit.exclusions, "Trials left out of each cell"))
    return Section("Data", blocks)


def _estimates(fit: "Fit") -> Section:
    blocks: list[Block] = [
        f"{fit._title}. Conventions: {fit.distribution.conventions.rstrip('.')}.",
        estimates.units(fit.model.parameters),
        Picture.of(fit.plot(), "The estimates and their intervals"),
        estimates.cell_grid(fit._labels | {"n": fit._cells.n}, fit._summary, fit._notes),
    ]
    if fit._fitted.statistics:
        statistics = fit.statistics.dropna(axis=1, how="all")
        blocks.append(frame_grid(statistics, "Each cell's likelihood and fit"))
    return Section("Estimates", blocks)


def _effects(fit: "Fit") -> list[Section]:
    if fit._constraints is None:
        return []
    scope = (
        "Participants are taken as a random sample, so these hold for their population."
        if isinstance(fit._constraints, Population)
        else "These intervals carry trial noise only, so they say nothing of other people."
    )
    scope = " ".join([scope, *fit._constraints.legend])
    picture = Picture.of(fit.plot("effects"), "The effects and their intervals")
    return [Section("Effects", [scope, picture, *fit._constraints.grids()])]
