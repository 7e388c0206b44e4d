"""Phrases that several plans share."""

from collections.abc import Iterable, Mapping

from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.distribution import Distribution, Flag
from cogsure.results.text import estimates


def listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())


def deadline_words(deadline: float | None) -> str:
    return f", with a deadline of {deadline:g} s" if deadline else ""


def method_words(distribution: Distribution) -> str:
    return f"{distribution.method}, {distribution.effective_size:,.0f} effective draws"


def region_words(hypothesis: Hypothesis) -> str:
    """The rejection region."""
    sides = [
        f"{name} {'<' if sign < 0 else '>'} {hypothesis.null[name]:g}"
        for name, sign in hypothesis.signs.items()
        if sign
    ]
    where = f"where {' and '.join(sides)}" if sides else "in any direction"
    return (
        f"The test rejects for the estimates of {', '.join(hypothesis.signs)} that are least "
        f"likely under the null, {where}."
    )


def trust_words(flags: Iterable[Flag]) -> list[str]:
    return estimates.trust(dict.fromkeys(flags, True), 1)
