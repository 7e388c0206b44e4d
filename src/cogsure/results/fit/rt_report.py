"""The parts of a report that only fits of choices and their RTs have."""

import pandas as pd

from cogsure.core.errors import InputError
from cogsure.results.fit import full_model
from cogsure.results.fit.averages import RT_KINDS
from cogsure.results.fit.checks import capital
from cogsure.results.fit.predictions import FitPredictions
from cogsure.results.fit.rt_plots import TITLES, draw_rts
from cogsure.results.fit.tables import FitTables
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.page import Block, Picture, Section
from cogsure.results.text.printout import Grid, counted
from cogsure.results.text.rounding import Rounding

#: Saving a fit makes its report, so each part is left out past a size that takes a few seconds.
MAX_CONDITIONS, MAX_TRIALS, MAX_CELLS = 12, 10_000, 60
# The intervals of small cells take simulation, at several times the cost.
_SMALL, _MAX_SMALL_CELLS = 30, 12

_FIGURES, _FULL = "Data and model", "Effects under the full diffusion model"
_READINGS = {
    "distributions": "Each response's RTs. The area of a histogram is that response's share.",
    "quantiles": "The 10%, 30%, 50%, 70% and 90% quantiles of each response's RTs, above its "
    "probability. A gap to the side is a miss in the choices, and one up or down in the RTs.",
    "accuracy": "The responses in each fifth of the trials, from the fastest to the slowest. A dip "
    "on the left shows fast errors, and one on the right slow errors.",
    "delta": "The difference between two conditions at each quantile. Most models make it grow "
    "with RT; in conflict tasks it may shrink.",
}


def rt_section(fit: FitPredictions) -> list[Section]:
    if isinstance(fit._samples, str):
        return []
    averages = fit._averages
    if (count := len(averages.people.levels(averages.conditions)[1])) > MAX_CONDITIONS:
        text = (
            f"The figures of RTs are left out: this fit has {counted(count, 'condition')}, and a "
            f'report draws up to {MAX_CONDITIONS}. Use fit.plot("quantiles") or fit.predictions.'
        )
        return [Section(_FIGURES, [text])]
    blocks: list[Block] = [
        "These figures show where the model misses, and are no part of the verdict. The "
        "predictions are for these same people and trials, so the bars carry trial noise only. "
        "They leave out the error of the estimates, so even a true model misses some, most often "
        "at the fastest RTs."
    ]
    for kind in RT_KINDS:
        try:
            figure = draw_rts(averages, kind, fit._name, fit.confidence_level)
        except InputError:  # It does not apply to this design.
            continue
        picture = Picture.of(figure, f"Observed and predicted: {TITLES[kind]}")
        blocks.append(Section(capital(TITLES[kind]), [_READINGS[kind], picture]))
    return [Section(_FIGURES, blocks)]


def full_model_section(fit: FitTables) -> list[Section]:
    """This is no test of either model, and so no part of the verdict."""
    data = fit._cells.data
    if not full_model.has_effects(fit) or data.layout.rows != "trials":
        return []
    trials, cells = fit._cells.n.sum(), len(fit._cells.n)
    most = _MAX_SMALL_CELLS if trials < _SMALL * cells else MAX_CELLS
    if data.holds_trials and (trials > MAX_TRIALS or cells > most):
        text = (
            f"This comparison was not run: a report makes it for up to {MAX_TRIALS:,} trials and "
            f"{MAX_CELLS} cells ({_MAX_SMALL_CELLS} if they average under {_SMALL} trials), and "
            f"this fit has {trials:,} trials in {counted(cells, 'cell')}. To run it:"
        )
        other = "Or fit again with cs.Diffusion() as the model, which the command calls diffusion."
        return [Section(_FULL, [text, ["fit.under_diffusion()"], other])]
    try:
        full = full_model.refit(fit)
    except InputError as error:
        return [Section(_FULL, [f"This comparison was not run. {error}"])]
    table = full_model.side_by_side(fit, full)
    blocks: list[Block] = [
        "The same trials, formula, deadline and cut-offs were fitted by likelihood with "
        f"cs.Diffusion(), which estimated {', '.join(full.model.free)}. Its effects are given on "
        "this fit's scale of noise.",
        " ".join(full_model.sentences(table)),
    ]
    if changes := (table.conclusion == "changes").any():
        blocks.append(
            "An interval that ends near zero can cross it on a small move, so compare the "
            "estimates too. Report both fits."
        )
    if not full.verdict.passed:
        blocks += ["The Diffusion fit has concerns of its own:", list(full.verdict.points)]
    return [Section(_FULL, [*blocks, _grid(table)], "a conclusion changes" * bool(changes))]


def _grid(table: pd.DataFrame) -> Grid:
    columns = {"parameter": table.parameter, "term": table.term_label}
    for model, prefix in (("DDM", ""), ("Diffusion", "full_")):
        rows = table[[prefix + part for part in ("estimate", "se", "lower", "upper")]].to_numpy()
        columns[model] = pd.Series([_interval(*row) for row in rows])
    frame = pd.DataFrame(columns | {"conclusion": table.conclusion})
    return frame_grid(frame, "Each effect and its interval, under the two models")


def _interval(estimate: float, se: float, lower: float, upper: float) -> str:
    text = Rounding.of(estimate, se, lower, upper)
    return f"{text(estimate)} [{text(lower)}, {text(upper)}]"
