"""A comparison in words: its verdict, its cautions and its methods paragraph."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cogsure import __version__
from cogsure.analysis.comparison.group import SURE
from cogsure.core.arrays import Array, Seed
from cogsure.core.works import Citation
from cogsure.engines.likelihood.scatter import OVERDISPERSED
from cogsure.results.comparison.tables import CRITERIA
from cogsure.results.fit.contenders import Field
from cogsure.results.fit.nested import Nested
from cogsure.results.text.methods import model_words, seed_words
from cogsure.results.text.printout import counted

_NAMES = {"aic": "AIC", "bic": "BIC", "cv": "cross-validation"}
GROUP_WORKS = (
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection "
    "for group studies—revisited. NeuroImage, 84, 971–985.",
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). Bayesian "
    "model selection for group studies. NeuroImage, 46(4), 1004–1017.",
)
# A lead in log evidence that leaves little doubt.
_CLEAR = 3.0


def units(count: int, people: bool) -> str:
    return f"{count:,} {'people' if count > 1 else 'person'}" if people else counted(count, "cell")


def verdict(table: pd.DataFrame, criterion: str, size: int, people: bool) -> Iterator[str]:
    column, factor = CRITERIA[criterion]
    first, second = (table.iloc[at] for at in np.argsort(-factor * table[column].to_numpy())[:2])
    lead = abs(first[column] - second[column])
    by = f"By {_NAMES[criterion]}"
    if size == 1:
        clear = "is best" if abs(factor) * lead >= _CLEAR else "is best, but not clearly"
        yield f"{by}, {first.model} {clear}: it leads {second.model} by {lead:,.1f}."
        return
    top = table.loc[table.protected_exceedance.idxmax()]
    chance = f"protected exceedance probability {top.protected_exceedance:.3f}"
    share = f"fits {top.best:,} of {units(size, people)} best"
    if top.protected_exceedance >= SURE:
        yield f"{by}, {top.model} is the commonest model: it {share} ({chance})."
    else:
        yield f"{by}, no model is clearly the commonest. {top.model} {share} ({chance})."
    if first.model != top.model:
        yield f"The sum favours {first.model}, but a few who differ widely can decide a sum."
        if first.parameters > top.parameters:
            yield (
                "So can an effect that everyone has, but that is too small for one person's trials "
                "to pay for. If one model is a special case of the other, give test=True (--test)."
            )


def variants(field: Field) -> dict[str, str]:
    """What each estimates, and whatever else sets it apart from another of the same name."""
    every, found = {one.name: one.fit.model for one in field.contenders}, {}
    for name, model in every.items():
        said = [", ".join(model.free)]
        kin = [other for other in every.values() if other.name == model.name]
        fixed, others = getattr(model, "fixed", {}), [getattr(one, "fixed", {}) for one in kin]
        said += [
            f"{held} fixed at {value:g}"
            for held, value in fixed.items()
            if any(other.get(held) != value for other in others)
        ]
        said += [
            clause
            for clause in model.conventions.split("; ")
            if any(clause not in other.conventions.split("; ") for other in kin)
        ]
        found[name] = "; ".join(said)
    return found


def cautions(
    field: Field, table: pd.DataFrame, pairs: Sequence[Nested], people: bool, unfolded: Array
) -> Iterator[str]:
    """`unfolded` are the units that `cv_loglik` leaves out."""
    sums = {
        _NAMES[name]: factor * table[column]
        for name, (column, factor) in CRITERIA.items()
        if table[column].notna().all()
    }
    winners = {name: table.model[own.idxmax()] for name, own in sums.items()}
    # Unless some model is at or near the top of all.
    if np.max([own.max() - own for own in sums.values()], 0).min() > 1:
        said = "; ".join(f"{name} favours {model}" for name, model in winners.items())
        yield (
            f"The sums disagree: {said}. BIC charges most for a parameter. Say so when you report "
            "one, and use cs.recover to see which picks the true model in your design."
        )
    if len(lost := np.flatnonzero(~field.kept)):
        names = _some(field, lost)
        yield f"{units(len(lost), people)} left out, for lack of a fit under some model: {names}."
    if len(unfolded):
        yield (
            f"cv_loglik leaves out {units(len(unfolded), people)} with too few trials for some "
            f"model: {_some(field, unfolded)}."
        )
    if not people and field.kept.sum() > 1:
        yield (
            "Each cell is taken for one person. If a person has several, name the column of people "
            "with participant (--participant)."
        )
    for one in field.contenders:
        if names := ", ".join(one.fit.verdict.names):
            yield f"The fit of {one.name} has points to weigh: {names}."
    if all(OVERDISPERSED in one.fit.flags for one in field.contenders):
        yield (
            "Some counts scatter more than binomial ones would, under every model. All these "
            "figures take them as binomial, and so favour extra parameters too much."
        )
    for pair in pairs:
        test = f"{pair.small.name} within {pair.large.name}"
        if pair.draws is None:
            error = "too large, as the null is on a bound" if pair.irregular else "a little small"
            yield (
                f"The test of {test} uses χ², since their formulas have different columns. Its p "
                f"may be {error}."
            )
        if pair.failures:
            yield (
                f"In {units(pair.failures, people)}, {pair.large.name} fits worse than "
                f"{pair.small.name}, so its search missed the best fit. The test counts that as 0."
            )


def _some(field: Field, which: Array) -> str:
    return "; ".join(map(field.label, which[:8])) + "; ..." * (len(which) > 8)


def meaning(criterion: str, folds: int, size: int) -> list[str]:
    said = ["Lower aic and bic are better, and higher loglik and cv_loglik. All are sums."]
    said += [f"cv_loglik is of each trial under a fit to the others ({folds} folds)."] * bool(folds)
    said += [
        f"best and frequency go by {_NAMES[criterion]}. frequency is the share of people who "
        "follow a model, and exceedance the chance that it is the commonest. The protected one "
        "allows that all may be equally common."
    ] * (size > 1)
    return said


def methods(
    field: Field, criterion: str, folds: int, pairs: Sequence[Nested], people: bool, rng: Seed
) -> Citation:
    models = {
        one.name: model_words(one.fit.model.name, one.fit.model.citation)
        for one in field.contenders
    }
    size, trials = int(field.kept.sum()), field.contenders[0].n[field.kept].sum()
    listed = "; ".join(f"{name}, {model.words}" for name, model in models.items())
    estimated = (f"{name} ({own})" for name, own in variants(field).items())
    sentences = [
        f"We compared {len(models)} models ({listed}) by their maximum likelihoods for the same "
        f"{counted(trials, 'trial')}{f' of {units(size, people)}' * (size > 1)}.",
        f"Their parameters were: {', '.join(estimated)}.",
        *field.done,
        "AIC and BIC counted the parameters that the design identified, and BIC the trials"
        + f" of each {'person' if people else 'cell'}; both were then summed" * (size > 1)
        + ".",
        f"Prediction was assessed by {folds}-fold cross-validation over trials, in which no "
        "held-out trial's likelihood was taken as less than 1 in twice the number of trials."
        * bool(folds),
    ]
    if size > 1:
        evidence = (
            "the cross-validated log-likelihood" if criterion == "cv" else f"−{_NAMES[criterion]}/2"
        )
        sentences.append(
            "Model frequencies and protected exceedance probabilities came from random-effects "
            f"Bayesian model selection (Stephan et al., 2009; Rigoux et al., 2014), with "
            f"{evidence} as the log evidence and a Dirichlet prior of 1/{len(models)} a model."
        )
    for pair in pairs:
        law = "χ²"
        if pair.draws is not None:
            law = f"{pair.draws.shape[1]:,} simulations of each fit of the smaller model"
        sentences.append(
            f"The likelihood ratio of {pair.small.name} to {pair.large.name} was referred to {law}."
        )
    sentences.append(f"Analyses used cogsure {__version__} ({seed_words(rng)}).")
    cited = [one for model in models.values() for one in model.references]
    return Citation(" ".join(filter(None, sentences)), (*cited, *GROUP_WORKS[: 2 * (size > 1)]))
