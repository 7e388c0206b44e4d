"""Reliabilities and correlations of people's scores, whose error covariances are known.

The covariance of true scores is the observed one less the mean error covariance. That is a mean
over people, so its uncertainty comes from how people differ and needs no normal population.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from cogsure.core.arrays import Array
from cogsure.distribution.core import tails

MIN_PEOPLE, FEW_PEOPLE = 5, 30
_TRIED = np.arange(-1000, 1001) / 1000

#: Each note, with what it means and what to do.
ADVICE = {
    "too few people": f"Fewer than {MIN_PEOPLE} people have this score.",
    "few people": f"With under {FEW_PEOPLE} people the interval is approximate.",
    "no variation": "Everyone has the same score.",
    "no true variance": "People differ no more than error alone would make them, so the estimate "
    "of the true variance is zero or negative. Collect more trials a person.",
    "true variance in doubt": "People may not differ at all in one of the scores, and then it has "
    "no correlation. The corrected value is unstable; go by the interval.",
    "undetermined": "These data fit any true correlation, so none is given. The observed one may "
    "be all artefact. Collect more trials a person, or more people.",
    "beyond ±1": "The correction overshot, as it can by chance. Report the interval. With no "
    "interval, even ±1 is rejected: the model's account of the errors is wrong.",
    "more spread than expected": "The estimates have over twice the variance that the fitted "
    "population would give them. Some people may not follow the model, or lie far from the rest.",
    "uneven errors": "A twentieth of the people hold over half of the error variance. If they "
    "have few trials, as from a session that was cut short, fit again without them.",
}


@dataclass(frozen=True)
class Reliability:
    people: int
    reliability: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    observed_sd: float = np.nan
    true_sd: float = np.nan
    error_sd: float = np.nan
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Correlation:
    people: int
    observed: float = np.nan
    #: The correlation that would be observed if the true scores were unrelated.
    artefact: float = np.nan
    corrected: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    p: float = np.nan
    notes: tuple[str, ...] = ()


def reliability(scores: Array, errors: Array, confidence_level: float) -> Reliability:
    """From (people,) scores and their error variances. NaN is left out."""
    known = np.isfinite(scores + errors)
    scores, errors, n = scores[known], errors[known], int(known.sum())
    if obstacle := _obstacle(scores[None]):
        return Reliability(n, notes=obstacle)
    squares = (scores - scores.mean()) ** 2 * n / (n - 1)
    observed, error = squares.mean(), max(errors.mean(), 1e-300)
    # Small samples understate their own kurtosis, so normal theory is the floor.
    spread = max(np.var(errors / error - squares / observed, ddof=1), 2)
    margin = stdtrit(n - 1, tails(confidence_level)[1]) * np.sqrt(spread / (n - 2))
    lower, upper = (1 - error / observed * np.exp([margin, -margin])).clip(0)
    notes = _notes(n, errors[None], {"no true variance": observed <= error})
    sds = np.sqrt([observed, observed - error if observed > error else np.nan, error])
    # A bound of zero would claim certainty that people are alike.
    upper = upper or np.nan
    return Reliability(n, 1 - error / observed, lower, upper, sds[0], sds[1], sds[2], notes)


def diluted(found: Reliability, share: float, errors: Array, observed: float) -> Reliability:
    """From the reliability of the best measurements, that of estimates which keep this `share` of
    their ratio of true to error variance. They have these `errors` and `observed` variance."""
    error = errors.mean()
    best = np.array([found.reliability, found.lower, found.upper])
    own, lower, upper = np.where(best > 0, share * best / (1 - (1 - share) * best.clip(0)), best)
    true = error * own / (1 - own) if own > 0 else np.nan
    # Sample variances of 15 people are this far above their mean about once in a hundred.
    own_notes = _notes(
        found.people, errors[None], {"more spread than expected": observed > 2 * (true + error)}
    )
    notes = tuple(dict.fromkeys(found.notes + own_notes))
    observed_sd, true_sd, error_sd = np.sqrt([observed, true, error])
    return Reliability(found.people, own, lower, upper, observed_sd, true_sd, error_sd, notes)


def retest(first: Array, second: Array, confidence_level: float) -> tuple[float, float, float]:
    """The correlation of (people,) scores from two sessions, and its interval by Fisher's z."""
    both = np.array([first, second])[:, np.isfinite(first + second)]
    if _obstacle(both):
        return np.nan, np.nan, np.nan
    r = float(np.corrcoef(both)[0, 1])
    margin = ndtri(tails(confidence_level)) / np.sqrt(both.shape[1] - 3)
    lower, upper = np.tanh(np.arctanh(np.clip(r, -0.99999, 0.99999)) + margin)
    return r, min(lower, r), max(upper, r)


def correlation(
    reported: tuple[Array, Array],
    unbiased: tuple[Array, Array],
    confidence_level: float,
    inflation: float = 1,
) -> Correlation:
    """Each argument has (2, people) scores, and (3, people) errors: two variances, then the
    covariance. The interval holds each true correlation that a test does not reject. That
    test's variance is taken `inflation` times."""
    known = np.isfinite(np.concatenate([*reported, *unbiased])).all(0)
    raw, raw_errors, scores, errors = (part[:, known] for part in (*reported, *unbiased))
    n = int(known.sum())
    if obstacle := _obstacle(raw):
        return Correlation(n, notes=obstacle)
    seen = _products(raw).mean(1)
    observed, artefact = np.array([seen[2], raw_errors[2].mean()]) / np.sqrt(seen[0] * seen[1])
    # Errors that the model expects to exceed the scores' spread cannot correlate them beyond ±1.
    artefact /= np.sqrt((raw_errors[:2].mean(1) / seen[:2]).clip(1).prod())

    parts = np.concatenate([_products(scores), errors])
    size = np.sqrt(parts[:2].mean(1))
    parts /= np.tile([*size**2, size.prod()], 2)[:, None]
    moments = parts.mean(1)
    nudges = 1e-7 * np.eye(len(moments))
    slopes = (_misfit(moments + nudges) - _misfit(moments - nudges)) / 2e-7
    # As for a reliability, normal theory is the floor.
    spread = np.maximum(
        (slopes * (np.cov(parts) @ slopes)).sum(0),
        (slopes[:3] * (_wishart(moments[:3]) @ slopes[:3])).sum(0),
    )
    t = abs(_misfit(moments[None])[0]) / np.sqrt(inflation * spread / (n - 3) + 1e-12)
    true = moments[:3] - moments[3:]
    if (true[:2] <= 0).any():
        notes = _notes(n, errors[:2], {"no true variance": True})
        return Correlation(n, observed, artefact, np.nan, -1, 1, np.nan, notes)

    corrected = _ratio(true, (_wishart(moments[:3]) - _wishart(true)) / (n - 1))
    p = 2 * stdtr(n - 2, -t[len(_TRIED) // 2])
    score = stdtrit(n - 2, tails(confidence_level)[1])
    kept = np.append(_TRIED[t <= score], [corrected] * bool(abs(corrected) < 1))
    lower, upper = (kept.min(), kept.max()) if len(kept) else (np.nan, np.nan)
    if (lower, upper) == (-1, 1):
        notes = _notes(n, errors[:2], {"undetermined": True})
        return Correlation(n, observed, artefact, np.nan, -1, 1, p, notes)
    doubt = true[:2] < score * (parts[:2] - parts[3:5]).std(1, ddof=1) / np.sqrt(n)
    found = {
        "true variance in doubt": bool((doubt & (true[:2] < 0.5)).any()),
        "beyond ±1": abs(true[2]) > (1 + 1e-9) * np.sqrt(true[0] * true[1])
        or abs(corrected) > 1.001,
    }
    notes = _notes(n, errors[:2], found)
    return Correlation(n, observed, artefact, corrected, lower, upper, p, notes)


def _ratio(true: Array, noise: Array) -> float:
    """The correlation from two variances and a covariance, less the second-order bias that their
    (3, 3) noise causes. In Beale's form, it stays finite as a variance nears zero."""
    scale = np.array([*true[:2], np.sqrt(true[0] * true[1])])
    noise = noise / np.outer(scale, scale)
    plain = true[2] / scale[2]
    return float(
        (plain + noise[2, :2].sum() / 2) / (1 + 3 / 8 * noise[:2, :2].trace() + noise[0, 1] / 4)
    )


def _wishart(moments: Array) -> Array:
    """The covariance of one normal person's two squares and product."""
    a, b, c = moments
    return 2 * np.array(
        [[a * a, c * c, a * c], [c * c, b * b, b * c], [a * c, b * c, (a * b + c * c) / 2]]
    )


def _misfit(moments: Array) -> Array:
    """On Fisher's z scale, the observed correlation less the one that each true correlation would
    lead to: (rows, tried), from (rows, 6) observed and error moments."""
    first, second, both, first_error, second_error, both_error = moments.T[..., None]
    true = np.sqrt((first - first_error).clip(0) * (second - second_error).clip(0))
    seen, implied = (
        np.arctanh((covariance / np.sqrt(first * second)).clip(-0.99999, 0.99999))
        for covariance in (both, _TRIED * true + both_error)
    )
    return np.asarray(seen - implied)


def _products(scores: Array) -> Array:
    """(3, people), whose means are the two variances and the covariance."""
    first, second = scores - scores.mean(1, keepdims=True)
    return np.array([first**2, second**2, first * second]) * len(first) / (len(first) - 1)


def _obstacle(scores: Array) -> tuple[str, ...]:
    if scores.shape[1] < MIN_PEOPLE:
        return ("too few people",)
    return ("no variation",) if (np.ptp(scores, axis=1) == 0).any() else ()


def _notes(people: int, errors: Array, found: dict[str, bool]) -> tuple[str, ...]:
    largest = np.sort(errors)[:, -max(people // 20, 1) :].sum(1)
    uneven = bool((largest > errors.sum(1) / 2).any())
    found = found | {"few people": people < FEW_PEOPLE, "uneven errors": uneven}
    return tuple(note for note, holds in found.items() if holds)
