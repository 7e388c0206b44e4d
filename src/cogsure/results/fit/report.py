"""The HTML report of a `Fit`."""

from cogsure.core.notes import Compared, Unchecked, only
from cogsure.results.fit import account, checks
from cogsure.results.fit.curves import curves_section, other_section
from cogsure.results.fit.methods import methods_paragraph
from cogsure.results.fit.plots import draw_fit
from cogsure.results.fit.population import Population
from cogsure.results.fit.predictions import FitPredictions
from cogsure.results.fit.rt_report import full_model_section, rt_section
from cogsure.results.fit.sensitivity import HEADING, sensitivity
from cogsure.results.text import deadlines, estimates
from cogsure.results.text.frames import estimate_grids, frame_grid
from cogsure.results.text.page import Block, Page, Picture, Section, methods_section
from cogsure.results.text.printout import MAX_ROWS, counted


def fit_page(fit: FitPredictions) -> Page:
    """One self-contained page: verdict, data, effects, estimates, checks and methods."""
    verdict, cells = fit.verdict, len(fit._cells.n)
    flagged = estimates.flagged_cells(fit._labels, fit.flags) if cells > 1 else []
    scope = [f"Cells flagged for {line}" for line in flagged]
    scope += [f"Checked: {'; '.join(verdict.checked)}.", *verdict.asides()]
    other = other_section(fit)
    drawn = any(isinstance(block, Picture) for one in other for block in one.blocks)
    return Page(
        f"{fit.model.name} fit: {counted(cells, 'cell')}, {counted(fit._cells.n.sum(), 'trial')}",
        verdict.headline,
        verdict.points,
        " ".join(scope),
        [
            _data(fit),
            *_effects(fit),
            *full_model_section(fit),
            _estimates(fit),
            _checks(fit, drawn),
            *rt_section(fit),
            *curves_section(fit),
            *other,
            *_sensitivity(fit),
            methods_section(methods_paragraph(fit)),
        ],
    )


def _checks(fit: FitPredictions, drawn: bool) -> Section:
    """If the data are `drawn` against the model, a check leaves out a figure of the same."""
    blocks: list[Block] = []
    if fit._constraints and fit._has_formula:
        level = ", at each person's own overall level" * bool(fit._participant)
        blocks.append(f"The predictions are those of the formula or design{level}.")
    # A formula's misses in its conditions would cancel in the mean of them all.
    split = [own for name, own in fit._cells.data.conditions.items() if name != fit._participant]
    # The largest of many small groups' gaps would be mostly noise.
    split = [own for own in split if len(own) <= max(4, min(map(len, split)))] * fit._has_formula
    notes = fit._cells.compare(fit._reported, {k: mask for own in split for k, mask in own.items()})
    misfit = [one.name for one in fit.verdict._concerns if not one.of_cells]
    for note in only(notes, *Compared):
        check = checks.show(note, len(fit._cells.n), fit._has_formula)
        named = [name for name in fit.verdict.names if name in check.names]
        meaning = "That is within noise, or too little to bend the cells' estimates."
        if named or misfit:
            meaning = f"See the verdict on {' and '.join(named + misfit)}."
        same = drawn and note.kind in (Compared.ANGLES, Compared.COUNTS)
        parts: list[Block] = [
            f"{check.text} {meaning}" if check.names else check.text,
            'The figure is under "Data and model".'
            if same
            else Picture.of(check.draw(), check.caption),
            *([] if check.table is None else [frame_grid(check.table)]),
        ]
        blocks.append(Section(checks.heading(note), parts, ", ".join(named)))
    omitted = [
        checks.capital(checks.omission(one, fit.model.name)) for one in only(notes, *Unchecked)
    ]
    return Section("Checks", [*blocks, *[Section("Checks left out", [omitted])] * bool(omitted)])


def _sensitivity(fit: FitPredictions) -> list[Section]:
    if fit._cells.screened and fit._cells.data.holds_trials:
        return [sensitivity(fit, *both)] if (both := fit._cells.rescreen()) else []
    timed = any(column.name == "rt" for column in fit.model.layouts[0].columns)
    held = fit._cells.data.holds_trials
    return [Section(HEADING, [f"{HEADING}: {checks.NO_TRIALS}."])] * (timed and not held)


def _data(fit: FitPredictions) -> Section:
    blocks: list[Block] = [
        list(fit.reading),
        f"Left out: {' '.join([*account.losses(fit._cells), *account.glossary(fit._cells)])}",
    ]
    if said := deadlines.sentences(fit._cells.notes):
        blocks.append(" ".join(said))
    if len(fit.exclusions):
        blocks.append(frame_grid(fit.exclusions, "Trials left out of each cell"))
    return Section("Data", blocks)


def _estimates(fit: FitPredictions) -> Section:
    blocks: list[Block] = [
        f"{fit._title}. Conventions: {fit.distribution.conventions.rstrip('.')}.",
        estimates.units(fit.model.parameters),
        Picture.of(draw_fit(fit, None, None), "The estimates and their intervals"),
        estimates.cell_grid(fit._labels | {"n": fit._cells.n}, fit._summary, fit._notes),
    ]
    if fit._cells.estimates.statistics:
        statistics = fit.statistics.dropna(axis=1, how="all")
        blocks.append(frame_grid(statistics, "Each cell's likelihood and fit"))
    return Section("Estimates", blocks)


def _effects(fit: FitPredictions) -> list[Section]:
    if fit._constraints is None:
        return []
    scope = (
        "Participants and items are taken as random samples, so these hold for other people and "
        "other items."
        if fit._cells.data.items
        else "Participants are taken as a random sample, so these hold for their population."
        if isinstance(fit._constraints, Population)
        else "These intervals carry trial noise only, so they say nothing of other people."
    )
    scope = " ".join([scope, *fit._constraints.legend])
    picture = Picture.of(draw_fit(fit, "effects", None), "The effects and their intervals")
    grids = fit._constraints.grids(fit.effects)
    means = getattr(fit, "means", ())
    if len(fit._parameters) < len(means) <= MAX_ROWS:
        caption = "Each group and condition, in the parameters' own units"
        grids += estimate_grids(fit.means.drop(columns="notes"), caption)
    return [Section("Effects", [scope, picture, *grids])]
