"""A broken assumption in words: what shows it, its likely cause, its harm, and what to fit."""

from collections.abc import Iterable, Mapping

from cogsure.engines.ez.assumptions.study import Finding
from cogsure.models.diffusion.conflict import INCONGRUENT
from cogsure.models.diffusion.departures import Cause

_SEEN = {
    "slow errors": "Slow responses are less accurate than the rest, which the model rules out.",
    "fast errors": "Fast responses are less accurate than the rest, which the model rules out.",
    "fast guesses": "There are fast errors: the very first responses are near chance.",
    "guessed angles": "The angles have a sharper peak and heavier tails than the model's.",
    "response bias": "One response is made sooner than the other.",
    "RT shape": "The RTs rise more gently, or end sooner, than the model's.",
    "slow outliers": "The RTs' shape has a heavier tail than the model's.",
}
_USUAL = "cs.Diffusion() (cogsure fit diffusion)"
_FULL = "cs.Diffusion(free=[*cs.Diffusion().free, '{}'])"
_BIASED, _VARYING = _FULL.format("start"), _FULL.format("drift_sd")
_CONFLICT = "cs.Conflict() if the task has distractors"
_ROBUST = (
    "Fit with robust=True (--robust), or set max_rt (--max-rt) from what you know of the task."
)
# Each cause, and what to do about it.
_CAUSES = {
    Cause.DRIFT_SD: (
        "drift that varies from trial to trial",
        f"Split the cells by whatever changes the difficulty, or fit {_VARYING}.",
    ),
    Cause.START_TOWARD: (
        "a start point biased toward the commoner (usually correct) response",
        f"Fit {_BIASED}.",
    ),
    Cause.START_AWAY: (
        "a start point biased toward the rarer (usually wrong) response",
        f"Fit {_BIASED}. If nothing in the task favours the wrong response, suspect a mix of fast "
        f"guesses and a start point that varies, and free start_range in its place. Or fit "
        f"{_CONFLICT}.",
    ),
    Cause.BIAS: (
        "a start point biased toward one response",
        f"Fit {_USUAL}, which has a start point if the data say which response was given.",
    ),
    Cause.START_RANGE: (
        "a start point that varies from trial to trial (as a response bias or a misleading cue "
        "makes it)",
        f"Fit {_FULL.format('start_range')}, or {_CONFLICT}.",
    ),
    Cause.FAST_GUESSES: (
        "fast guesses",
        f"Fit {_USUAL}, which allows for guesses within 0.3 s, and set min_rt (--min-rt) if "
        f"accuracy leaves chance later than that. Or fit {_CONFLICT}.",
    ),
    Cause.GUESSES: ("guesses", "Fit a mixture model that has a rate of guessing."),
    Cause.SLOW_LAPSES: ("slow lapses", _ROBUST),
    # No test tells these from the slow errors of the trials that have next to no drift.
    Cause.SLOW_GUESSES: (
        "slow guesses, or drift that varies so much that some trials have next to none",
        f"{_ROBUST[:-1]}, or fit {_VARYING}.",
    ),
    Cause.CUT: (
        "a deadline, trimming or collapsing bounds that cut off the slowest trials",
        "If RTs were cut off, give the time or a column of times as the deadline. Or else fit "
        f"{_FULL.format('collapse')}.",
    ),
    Cause.NDT_RANGE: (
        "non-decision time that varies from trial to trial",
        f"Fit {_USUAL}.",
    ),
}


def describe(finding: Finding, typical: Mapping[str, float], drift_unit: float) -> str:
    """`typical` has the median estimates of its cells, and `drift_unit` is the drift at r·v = 1."""
    cause, advice = _CAUSES[finding.departure.cause]
    if finding.name in ("fast errors", "fast guesses") and _incongruent(finding.conditions):
        advice = (
            "But on incongruent trials, distractors have this effect: fit cs.Conflict() (cogsure "
            "fit conflict)."
        )
    others = " or ".join(_CAUSES[other][0] for other in finding.others[:2])
    harms = [_harm(name, bend, typical[name]) for name, bend in finding.harm.bends.items()]
    listed = " and ".join(filter(None, [", ".join(harms[:-1]), harms[-1]]))
    lead = f" with {finding.conditions[0]}" if len(finding.conditions) > 1 else ""
    return (
        f"{_SEEN[finding.name]} The likeliest cause is {cause}: {_size(finding, drift_unit)}. "
        + f"It could also be {others}. " * bool(others)
        + f"In a typical cell{lead} that makes {listed}. {advice}"
    )


def _incongruent(conditions: Iterable[str]) -> bool:
    """Whether one of these, each "column = value", is of a conflict task's hard trials."""
    return any(one.rpartition(" = ")[2].casefold() in INCONGRUENT for one in conditions)


def _size(finding: Finding, drift_unit: float) -> str:
    size = finding.departure.size
    match finding.departure.cause:
        case Cause.DRIFT_SD:
            return f"an SD of about {size * drift_unit:.2g}"
        case Cause.START_TOWARD | Cause.START_AWAY | Cause.BIAS:
            return f"about {size:.2f}, where 0.5 is unbiased"
        case Cause.START_RANGE:
            return f"over about {size:.0%} of the way between the bounds"
        case Cause.NDT_RANGE:
            return f"over a range of about {size * finding.harm.sd:.2g} s"
    return f"about {100 * size:.2g}% of trials"


def _harm(name: str, bend: float, estimate: float) -> str:
    if name == "ndt":
        return f"ndt about {abs(bend):.2g} s too {'long' if bend > 0 else 'short'}"
    truth = abs(estimate) - bend
    share = f" ({abs(bend) / truth:.0%})" if truth > abs(bend) else ""
    return f"{name} about {abs(bend):.2g}{share} too {'large' if bend > 0 else 'small'}"
