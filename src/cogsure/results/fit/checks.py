"""A `Fit` set beside its data, each check with a sentence and a figure.

The report shows these for every model. They decide the verdict too, except for a diffusion model,
whose assumptions `inference.assumptions` tests more closely.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cogsure.analysis.checks import predictions as checks
from cogsure.analysis.checks.predictions import CLEAR, Gaps, Replica
from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.models.base.ez import EZModel, Named
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.results.fit.people import conditions
from cogsure.results.text.printout import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.fit.result import Fit

NO_TRIALS = "this fit holds no trials (it has only summaries, or its data were too large to keep)"
# A large study shows any model to be wrong, so a gap must also be big enough to matter: this
# share of the RTs' central 80%, of a mean RT, or of the responses.
_SPREAD, _MEAN, _SHARE = 0.05, 0.02, 0.04


@dataclass(frozen=True)
class Check:
    heading: str
    text: str
    draw: Callable[[], "Figure"]
    caption: str
    #: The names of the verdict's concerns that this check shows. The first is its own.
    names: tuple[str, ...] = ()
    #: What it found amiss, if anything.
    concern: str = ""
    table: pd.DataFrame | None = None


def check_fit(fit: "Fit", estimate: Named) -> tuple[list[Check], list[str]]:
    """The checks of these (cells,) values that could be made, and which could not and why."""
    model = fit.model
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
        return _counts(fit, model, estimate)

    columns = {column.name: column for column in model.layouts[0].columns}
    angles = [column for column in columns.values() if column.kind == "angle"]
    timed, scored = "rt" in columns, {"rt", "correct"} <= columns.keys()
    names = ["RT quantiles"] * timed + ["correct against error RTs"] * scored
    if not (names := names + ["angle histogram"] * bool(angles)):
        return [], [f"the model's assumptions: {model.name} has no response times or angles."]
    cells = checks.choose_cells(estimate, fit._cells.n >= checks.MIN_TRIALS)
    if (kept := fit._cells.kept(model)) is None or not len(cells):
        few = f"no cell has estimates and {checks.MIN_TRIALS} trials"
        return [], [f"{', '.join(names)}: {NO_TRIALS if kept is None else few}."]
    window = fit._cells.timeouts.window if fit._cells.timeouts else {}
    replicas = checks.replicate(model, kept, estimate, cells, window)
    covered = _covered(fit, len(cells))
    # A formula's misses in its conditions would cancel in the mean of them all.
    split = conditions(fit._cells.keys.drop(columns=fit._participant or [])) * fit._has_formula
    # The largest of many small groups' gaps would be mostly noise.
    split = [column for column in split if len(column) <= max(4, min(map(len, split)))]
    groups = {label: mask[cells] for column in split for label, mask in column.items()}
    found = [
        *([_quantiles(replicas, covered, groups)] if timed else []),
        *([_errors(replicas)] if scored else []),
        *(_angles(replicas, column, covered) for column in angles),
    ]
    return (
        [one for one in found if isinstance(one, Check)],
        [one for one in found if isinstance(one, str)],
    )


def _covered(fit: "Fit", cells: int) -> str:
    total = len(fit._cells.n)
    if cells == total:
        return counted(cells, "cell")
    return f"{cells:,} {'randomly chosen ' * (cells == checks.MAX_CELLS)}cells of {total:,}"


def _agreement(
    panels: dict[str, tuple[Array, Array]], across: str, up: str
) -> Callable[[], "Figure"]:
    def draw() -> "Figure":
        from cogsure.results.figures.checks import agreement_plot

        return agreement_plot(panels, across, up)

    return draw


def _quantiles(replicas: Sequence[Replica], covered: str, groups: dict[str, Array]) -> Check:
    cells = checks.rt_quantiles(replicas)
    whole = cells.mean()
    off = whole.beyond(CLEAR, _SPREAD * np.ptp(whole.observed)).any()
    means = {f" for {label}": cells.mean(1.0 * own) for label, own in groups.items() if own.any()}
    where, mean = max((means or {"": whole}).items(), key=lambda pair: abs(pair[1].gap).max())
    labels = [f"{level:.0%}" for level in checks.QUANTILES]

    def largest(gaps: Gaps) -> str:
        worst = np.argmax(abs(gaps.gap))
        return (
            f"the {labels[worst]} quantile is {abs(1000 * gaps.gap[worst]):.0f} ms "
            f"{'slower' if gaps.gap[worst] > 0 else 'faster'} than predicted"
        )

    times = {"observed": mean.observed, "predicted": mean.predicted, "gap": mean.gap}
    table = {f"{name} (ms)": np.rint(1000 * time).astype(int) for name, time in times.items()}
    panels = {
        f"{label} quantile": (cells.predicted[:, at], cells.observed[:, at])
        for at, label in enumerate(labels)
    }
    return Check(
        "RT quantiles",
        f"The fit uses only a few summaries of the RTs, so their shape is a test of the model. "
        f"Averaged over {covered}{', a condition at a time' * bool(where)}, the largest gap is that"
        f"{where} {largest(mean)}.",
        _agreement(panels, "predicted RT (s)", "observed RT (s)"),
        "Observed against predicted RT quantiles, a point a cell",
        ("RT shape", "slow outliers", "fast guesses"),
        f"RTs depart from the model's shape: {largest(whole)}. Read its parameters as "
        "descriptions, and not as exact quantities." * bool(off),
        pd.DataFrame({"quantile": labels, **table}),
    )


def _errors(replicas: Sequence[Replica]) -> Check | str:
    cells, weights = checks.error_times([one.observed for one in replicas])
    if not len(weights):
        return f"Correct against error RTs: no cell has {checks.MIN_ERRORS} trials of each."
    simulated, shares = checks.error_times([one.simulated for one in replicas])
    if len(shares) and (simulated.mean(shares).beyond(5) or simulated.beyond(5).any()):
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
    panel = {"Mean RT, a point a cell": (cells.predicted, cells.observed)}
    return Check(
        "Correct against error RTs",
        f"The model says that errors take as long as correct responses. Here they are "
        f"{abs(1000 * mean.gap):.0f} ms {'slower' if mean.gap > 0 else 'faster'} on average "
        f"(SE {1000 * mean.se:.0f} ms), and {found} "
        f"(p < .05, among cells with {checks.MIN_ERRORS} errors or more).",
        _agreement(panel, "correct (s)", "errors (s)"),
        "Error against correct RTs",
        ("error RTs", "slow errors", "fast errors", "fast guesses", "response bias"),
        f"Error and correct RTs differ, which the model rules out: {found}. Slow errors suggest "
        "that drift varies between trials, and fast ones that the start does, or guessing."
        * bool(off),
    )


def _angles(replicas: Sequence[Replica], column: Column, covered: str) -> Check:
    period = column.period or 2 * np.pi
    edges, shares = checks.angle_shares(replicas, column.name, period)
    misplaced, noise = abs(shares.gap).sum() / 2, shares.se.sum() / np.sqrt(2 * np.pi)
    found = f"{misplaced:.0%} of responses would have to move to match the predicted histogram"

    def draw() -> "Figure":
        from cogsure.results.figures.checks import histogram_plot

        label = f"{column.name} (a full turn is {period:.4g})"
        return histogram_plot(edges, shares.observed, shares.predicted, label)

    return Check(
        "Angle histogram",
        f"The fit uses only the direction and concentration of the angles. Over {covered}, "
        f"{found}; noise alone gives about {noise:.0%}.",
        draw,
        "Observed and predicted histograms of the angles",
        ("angle shape", "guessed angles"),
        f"The angles depart from the model's shape: {found}."
        * bool(misplaced > max(2 * noise, _SHARE)),
    )


def _responses(heading: str, curve: Gaps, stimuli: Gaps, kind: str, covered: str) -> Check:
    what = {"binary": "proportion of response 1", "category": "proportion"}.get(kind, "mean")
    item = "category of a stimulus" if kind == "category" else "stimulus"
    size = _SHARE * (np.ptp(curve.predicted) if kind == "number" else 1)
    bent, missed = curve.beyond(CLEAR, size), int(stimuli.beyond(CLEAR, size).sum())
    scattered = bdtrc(missed - 1, len(stimuli.se), 0.001) < 0.01
    found = (
        f"{bent.sum()} of {counted(len(bent), 'bin')} of the curve and {missed:,} of "
        f"{counted(len(stimuli.se), 'point')} by stimulus are clearly off the line"
    )
    panels = {
        "In bins of the prediction": (curve.predicted, curve.observed),
        f"Each {item}": (stimuli.predicted, stimuli.observed),
    }
    return Check(
        heading,
        f"Responses are pooled over {covered}. The largest gap is {abs(curve.gap).max():.3f} along "
        f"the curve and {abs(stimuli.gap).max():.3f} for one {item}; {found} (p < .001, and by "
        f"more than {size:.2g}).",
        _agreement(panels, f"predicted {what}", f"observed {what}"),
        heading,
        ("responses off the curve",),
        f"Responses depart from the predictions: {found}. The model misses something systematic, "
        "so its estimates may depend on the stimuli used." * bool(bent.any() or scattered),
    )


def _counts(fit: "Fit", model: EZModel, estimate: Named) -> tuple[list[Check], list[str]]:
    heading = "Observed against predicted proportions"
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
        f"every free proportion, so gaps come only from {'the formula, ' * fit._has_formula}a "
        "bound or a correction for empty counts."
    )
    draw = _agreement(panel, "predicted share of trials", "observed share of trials")
    untested = f"the model's assumptions: {model.name} is saturated by these counts."
    return [Check(heading, sentence, draw, heading)], [untested]
