"""The HTML report of a `Fit`."""

from typing import TYPE_CHECKING

from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.results.fit.checks import NO_TRIALS, check_fit
from cogsure.results.fit.judging import without_folders
from cogsure.results.fit.methods import methods_paragraph, references
from cogsure.results.fit.population import Population
from cogsure.results.fit.sensitivity import HEADING, sensitivity
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.page import Block, Picture, Section, render
from cogsure.results.text.printout import counted

if TYPE_CHECKING:
    from cogsure.results.fit.result import Fit

__all__ = ["fit_report", "methods_paragraph"]


def fit_report(fit: "Fit") -> str:
    """One self-contained page: verdict, data, estimates, effects, checks and methods."""
    verdict, cells = fit.verdict, len(fit._cells.n)
    scope = [f"Checked: {'; '.join(verdict.checked)}."]
    scope += verdict.asides()
    paragraph = methods_paragraph(fit)
    cited = references(paragraph)
    return render(
        f"{fit.model.name} fit: {counted(cells, 'cell')}, {counted(fit._cells.n.sum(), 'trial')}",
        verdict.headline,
        verdict.points,
        " ".join(scope),
        [
            _data(fit),
            _estimates(fit),
            *_effects(fit),
            _checks(fit),
            *_sensitivity(fit),
            Section("Methods", [paragraph, *[Section("References", [cited])] * bool(cited)]),
        ],
    )


def _checks(fit: "Fit") -> Section:
    estimate = fit.distribution.estimate
    blocks: list[Block] = []
    if fit._constraints and fit._has_formula:
        estimate = fit._constraints.reported(estimate)
        level = ", at each person's own overall level" * bool(fit._participant)
        blocks.append(f"The predictions are those of the formula or design{level}.")
    made, omitted = check_fit(fit, estimate)
    misfit = [name for name in fit.verdict.names if name.startswith("lack of fit")]
    for check in made:
        named = [name for name in fit.verdict.names if name in check.names]
        meaning = "That is within noise, or too little to bend the cells' estimates."
        if named or misfit:
            meaning = f"See the verdict on {' and '.join(named + misfit)}."
        parts: list[Block] = [
            f"{check.text} {meaning}" if check.names else check.text,
            Picture.of(check.draw(), check.caption),
            *([] if check.table is None else [frame_grid(check.table)]),
        ]
        blocks.append(Section(check.heading, parts, ", ".join(named)))
    omitted = [line[0].upper() + line[1:] for line in omitted]
    return Section("Checks", [*blocks, *[Section("Checks left out", [omitted])] * bool(omitted)])


def _sensitivity(fit: "Fit") -> list[Section]:
    model, cells = fit.model, fit._cells
    if isinstance(model, LikelihoodModel) or "rt" not in [c.name for c in model.layouts[0].columns]:
        return []
    if cells.trials is None or cells.settings is None:
        return [Section(HEADING, [f"{HEADING}: {NO_TRIALS}."])]
    return [sensitivity(fit, model, cells.settings, cells.trials())]


def _data(fit: "Fit") -> Section:
    blocks: list[Block] = [
        [without_folders(fit, line) for line in fit.reading],
        f"Left out: {' '.join(fit._cells.losses())}",
    ]
    if fit._cells.timeouts and (said := fit._cells.timeouts.sentences()):
        blocks.append(" ".join(said))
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
    return [Section("Effects", [scope, picture, *fit._constraints.grids(fit.effects)])]
