"""A report's checks of a `Fit` against its data, each with a sentence on what it shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cogsure.inference import checks
from cogsure.inference.checks import CLEAR, Gaps, Replica
from cogsure.models.columns import Column
from cogsure.models.ez import EZModel
from cogsure.models.likelihood import LikelihoodModel
from cogsure.models.trials import Trials
from cogsure.report.check_plots import agreement_plot, histogram_plot
from cogsure.report.frames import frame_grid
from cogsure.report.page import Picture, Section
from cogsure.report.printout import counted

if TYPE_CHECKING:
    from cogsure.api.fitted import Fit

NO_TRIALS = "this fit holds no trials (it has only summaries, or its data were too large to keep)"
# A large study shows any model to be wrong, so a gap must also be big enough to matter: this
# share of the RTs' central 80%, of a mean RT, or of the responses.
_SPREAD, _MEAN, _SHARE = 0.05, 0.02, 0.04


def check_fit(fit: "Fit", kept: Trials | None) -> tuple[list[Section], list[str]]:
    """The checks that could be made, and which could not and why. `kept` are the trials fitted."""
    model, estimate = fit.model, fit.distribution.estimate
    if isinstance(model, LikelihoodModel):
        name, cells = (
            "Observed against predicted responses",
            checks.choose_cells(estimate, fit._cells.n > 0),
        )
        if fit._cells.observations is None or not len(cells):
            return [], [f"{name}: {NO_TRIALS if len(cells) else 'no cell has estimates'}."]
        rates = checks.response_rates(model, fit._cells.observations, estimate, cells)
        return [_responses(name, *rates, model.responses.kind, _covered(fit, len(cells)))], []
    if any(layout.rows == "counts" for layout in model.layouts):
        return _counts(fit, model)

    columns = {column.name: column for column in model.layouts[0].columns}
    angles = [column for column in columns.values() if column.kind == "angle"]
    timed, scored = "rt" in columns, {"rt", "correct"} <= columns.keys()
    names = ["RT quantiles"] * timed + ["correct against error RTs"] * scored
    if not (names := names + ["angle histogram"] * bool(angles)):
        return [], [f"{model.name} has no response times or angles to check."]
    cells = checks.choose_cells(estimate, fit._cells.n >= checks.MIN_TRIALS)
    if kept is None or not len(cells):
        few = f"no cell has estimates and {checks.MIN_TRIALS} trials"
        return [], [f"{', '.join(names)}: {NO_TRIALS if kept is None else few}."]
    replicas, covered = checks.replicate(model, kept, estimate, cells), _covered(fit, len(cells))
    found = [
        *([_quantiles(replicas, covered)] if timed else []),
        *([_errors(replicas)] if scored else []),
        *(_angles(replicas, column, covered) for column in angles),
    ]
    return (
        [one for one in found if isinstance(one, Section)],
        [one for one in found if isinstance(one, str)],
    )


def _covered(fit: "Fit", cells: int) -> str:
    total = len(fit._cells.n)
    if cells == total:
        return counted(cells, "cell")
    return f"{cells:,} {'randomly chosen ' * (cells == checks.MAX_CELLS)}cells of {total:,}"


def _quantiles(replicas: Sequence[Replica], covered: str) -> Section:
    cells = checks.rt_quantiles(replicas)
    mean = cells.mean()
    off = mean.beyond(CLEAR, _SPREAD * np.ptp(mean.observed))
    worst = np.argmax(abs(mean.gap))
    labels = [f"{level:.0%}" for level in checks.QUANTILES]
    largest = (
        f"the {labels[worst]} quantile is {abs(1000 * mean.gap[worst]):.0f} ms "
        f"{'slower' if mean.gap[worst] > 0 else 'faster'} than predicted"
    )
    meaning = (
        "The RTs do not have the model's shape, so read its parameters, non-decision time above "
        "all, as descriptions and not as exact quantities."
        if off.any()
        else f"No gap is both beyond noise and over {_SPREAD:.0%} of the RTs' central range."
    )
    times = {"observed": mean.observed, "predicted": mean.predicted, "gap": mean.gap}
    table = {f"{name} (ms)": np.rint(1000 * time).astype(int) for name, time in times.items()}
    panels = {
        f"{label} quantile": (cells.predicted[:, at], cells.observed[:, at])
        for at, label in enumerate(labels)
    }
    figure = agreement_plot(panels, "predicted RT (s)", "observed RT (s)")
    return Section(
        "RT quantiles",
        [
            f"The fit uses only a location and a spread of the RTs, so their shape is a test of "
            f"the model. Averaged over {covered}, the largest gap is that {largest}. {meaning}",
            Picture.of(figure, "Observed against predicted RT quantiles, a point a cell"),
            frame_grid(pd.DataFrame({"quantile": labels, **table})),
        ],
        f"RTs depart from the model's shape: {largest}." if off.any() else "",
    )


def _errors(replicas: Sequence[Replica]) -> Section | str:
    cells, weights = checks.error_times([one.observed for one in replicas])
    if not len(weights):
        return f"Correct against error RTs: no cell has {checks.MIN_ERRORS} trials of each."
    simulated, shares = checks.error_times([one.simulated for one in replicas])
    if len(shares) and simulated.mean(shares).beyond(5):
        return "Correct against error RTs: this model does not take them to be equal."
    mean, apart = cells.mean(weights), cells.beyond(1.96)
    slow, fast = (int(np.sum(apart & (sign * cells.gap > 0))) for sign in (1, -1))
    # Fast errors in one condition and slow ones in another cancel in the mean.
    scattered = bdtrc(slow + fast - 1, len(weights), 0.05) < 0.001
    off = scattered or mean.beyond(CLEAR, _MEAN * mean.predicted)
    found = (
        f"errors are clearly slower in {slow} and faster in {fast} of "
        f"{counted(len(weights), 'cell')}"
    )
    meaning = (
        "That is more than noise. Slow errors suggest that drift varies between trials, and fast "
        "ones that the start does, or guessing. This model has neither, and its estimates absorb "
        "the difference."
        if off
        else "That is too little to count against the model."
    )
    panel = {"Mean RT, a point a cell": (cells.predicted, cells.observed)}
    return Section(
        "Correct against error RTs",
        [
            f"The model says that errors take as long as correct responses. Here they are "
            f"{abs(1000 * mean.gap):.0f} ms {'slower' if mean.gap > 0 else 'faster'} on average "
            f"(SE {1000 * mean.se:.0f} ms), and {found} "
            f"(p < .05, among cells with {checks.MIN_ERRORS} errors or more). {meaning}",
            Picture.of(
                agreement_plot(panel, "correct (s)", "errors (s)"), "Error against correct RTs"
            ),
        ],
        f"Error and correct RTs differ, which the model rules out: {found}." if off else "",
    )


def _angles(replicas: Sequence[Replica], column: Column, covered: str) -> Section:
    period = column.period or 2 * np.pi
    edges, shares = checks.angle_shares(replicas, column.name, period)
    misplaced, noise = abs(shares.gap).sum() / 2, shares.se.sum() / np.sqrt(2 * np.pi)
    off = misplaced > max(2 * noise, _SHARE)
    found = f"{misplaced:.0%} of responses would have to move to match the predicted histogram"
    meaning = (
        "A sharper peak with heavier tails than predicted suggests guesses, or precision that "
        "varies between trials; the model has neither."
        if off
        else "That is too little to count against the model."
    )
    label = f"{column.name} (a full turn is {period:.4g})"
    figure = histogram_plot(edges, shares.observed, shares.predicted, label)
    return Section(
        "Angle histogram",
        [
            f"The fit uses only the direction and concentration of the angles. Over {covered}, "
            f"{found}; noise alone gives about {noise:.0%}. {meaning}",
            Picture.of(figure, "Observed and predicted histograms of the angles"),
        ],
        f"The angles depart from the model's shape: {found}." if off else "",
    )


def _responses(heading: str, curve: Gaps, stimuli: Gaps, kind: str, covered: str) -> Section:
    what = {"binary": "proportion of response 1", "category": "proportion"}.get(kind, "mean")
    item = "category of a stimulus" if kind == "category" else "stimulus"
    size = _SHARE * (np.ptp(curve.predicted) if kind == "number" else 1)
    bent, missed = curve.beyond(CLEAR, size), int(stimuli.beyond(CLEAR, size).sum())
    scattered = bdtrc(missed - 1, len(stimuli.se), 0.001) < 0.01
    found = (
        f"{bent.sum()} of {counted(len(bent), 'bin')} of the curve and {missed:,} of "
        f"{counted(len(stimuli.se), 'point')} by stimulus are clearly off the line"
    )
    off = bent.any() or scattered
    meaning = (
        "The model misses something systematic, so its estimates may depend on the stimuli used."
        if off
        else "That is too little to count against the model."
    )
    panels = {
        "In bins of the prediction": (curve.predicted, curve.observed),
        f"Each {item}": (stimuli.predicted, stimuli.observed),
    }
    figure = agreement_plot(panels, f"predicted {what}", f"observed {what}")
    return Section(
        heading,
        [
            f"Responses are pooled over {covered}, each predicted from its own estimates. The "
            f"largest gap is {abs(curve.gap).max():.3f} along the curve and "
            f"{abs(stimuli.gap).max():.3f} for one {item}; {found} (p < .001, and by more than "
            f"{size:.2g}). {meaning}",
            Picture.of(figure, heading),
        ],
        f"Responses depart from the predictions: {found}." if off else "",
    )


def _counts(fit: "Fit", model: EZModel) -> tuple[list[Section], list[str]]:
    heading, estimate = "Observed against predicted proportions", fit.distribution.estimate
    if not len(cells := checks.choose_cells(estimate, fit._cells.n > 0)):
        return [], [f"{heading}: no cell has estimates."]
    seen = model.complete({name: values[cells] for name, values in fit._cells.summaries.items()})
    expected = model.expect(seen, {name: estimate[name][cells] for name in model.free})
    observed, predicted = (
        np.array([counts[name] / seen["n"] for name in expected]) for counts in (seen, expected)
    )
    panel = {"A point a count and cell": (predicted.ravel(), observed.ravel())}
    sentence = (
        f"Over {_covered(fit, len(cells))}, the largest gap is "
        f"{abs(observed - predicted).max():.1%} of a cell's trials. The model has a parameter for "
        "every free proportion, so gaps come only from a bound or a correction for empty counts."
    )
    figure = agreement_plot(panel, "predicted share of trials", "observed share of trials")
    untested = f"A test of the model's assumptions: {model.name} is saturated by these counts."
    return [Section(heading, [sentence, Picture.of(figure, heading)])], [untested]
