"""What a plan to tell models apart says, in its printout and in a methods paragraph."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cogsure import __version__
from cogsure.analysis.comparison.group import SURE
from cogsure.analysis.planning.design_search import RANDOM_DESIGNS
from cogsure.analysis.planning.discrimination import STUDIES, Judge, Needs, Picks, Wanted
from cogsure.analysis.planning.rival_search import Chosen
from cogsure.core.arrays import Seed
from cogsure.core.model import Model
from cogsure.core.works import Citation
from cogsure.engines.likelihood.divergence import MOST_PEOPLE
from cogsure.results.comparison.words import GROUP_WORKS
from cogsure.results.text.methods import model_words, seed_words
from cogsure.results.text.printout import counted


def remarks(
    found: Mapping[str, Needs],
    people: Mapping[str, pd.DataFrame],
    judge: Judge,
    wanted: Wanted,
    trials: int,
    done: Sequence[str],
) -> dict[str, list[str]]:
    exact = not any(own.error.any() for own in found.values())
    return {
        "Verdict": _verdict(found, wanted, trials),
        "Trials": [_trials(name, own, people[name], wanted) for name, own in found.items()],
        "People": [_group(name, own, wanted) for name, own in found.items()],
        "Truth": truths(judge),
        "Meaning": [
            "Each row takes its model to be true. chance is that of picking it for one person. "
            "trials is how many one person needs, if the design is repeated or cut short. people "
            "is how many a group needs, with the design as it is. Each se is a Monte Carlo error.",
            "rival is the model that can imitate it best, before any charge for parameters. "
            "divergence is the log-likelihood by which that rival loses, for the median person"
            + ("." if exact else f" of up to {MOST_PEOPLE} who were simulated."),
        ],
        "Trust": [*done, *failures({name: own.picks for name, own in found.items()})],
    }


def choice_remarks(judge: Judge, found: Chosen, done: Sequence[str]) -> dict[str, list[str]]:
    mimics = [
        f"On these stimuli {rival} can predict all that {true} does, so no choice sets {true} "
        "apart from it: only the penalty for parameters can."
        for true, rival in found.mimics
    ]
    return {
        "Truth": truths(judge),
        "Method": [
            f"value is the chance that {judge.criterion.upper()} picks the model for a person who "
            "follows it, by fitting every model to simulations that the search never saw; se is "
            f"the Monte Carlo error. Random is the mean of {RANDOM_DESIGNS} designs, and pool is "
            "the pool as given.",
            "The choice suits these people. For others, try it with tell_apart.",
        ],
        "Trust": [*done, *mimics, *failures(found.picks)],
    }


def truths(judge: Judge) -> list[str]:
    return [f"People of {name} were {source}." for name, source in judge.sources.items()]


def failures(picks: Mapping[str, Picks]) -> list[str]:
    return [
        f"{count:,} of {own.right.size:,} data sets of {name} {words}."
        for name, own in picks.items()
        for count, words in (
            (
                own.failed,
                "had no fit under some model. They count as wrong picks, and join no group",
            ),
            (own.unlike, "are left out, since the models could not be fitted to the same trials"),
        )
        if count
    ]


def _verdict(found: Mapping[str, Needs], wanted: Wanted, trials: int) -> list[str]:
    chance, sizes = f"a chance of {wanted.chance:g}", [own.trials or 0 for own in found.values()]
    groups = [own.people or 0 for own in found.values()]
    one = (
        f"Whichever model is true, {counted(max(sizes), 'trial')} give {chance} of picking it for "
        "one person."
    )
    if not all(sizes):
        lost = [name for name, own in found.items() if not own.trials]
        never = [name for name in lost if found[name].ceiling <= wanted.chance]
        limit = "" if never else f" up to {max(found[lost[0]].by_trials):,}"
        one = (
            f"No number of trials{limit} gives {chance} of picking {' or '.join(never or lost)} "
            "for one person who follows it."
        )
    group = f"With {counted(trials, 'trial')} each, "
    if all(groups):
        return [one, f"{group}{max(groups):,} people give that chance in a group analysis."]
    lost = [name for name, own in found.items() if not own.people]
    return [one, f"{group}no group that was tried gives that chance for {' or '.join(lost)}."]


def _trials(name: str, found: Needs, people: pd.DataFrame, wanted: Wanted) -> str:
    if found.trials:
        least = found.trials == min(found.by_trials)
        return f"If {name} is true: {found.trials:,}" + ", and no fewer were tried" * least + "."
    if found.ceiling > wanted.chance:
        most = max(found.by_trials)
        return (
            f"If {name} is true, {most:,} trials give only {found.by_trials[most][0]:.2f}. Choose "
            "stimuli on which the models differ, or raise max_trials."
        )
    nearest = people.rival[people.divergence <= people.divergence.min()].mode()[0]
    return (
        f"If {name} is true, no number will do: in this design {nearest} can predict exactly what "
        f"some or all of its people do, so the chance ends at {found.ceiling:.2f} or less."
    )


def _group(name: str, found: Needs, wanted: Wanted) -> str:
    who = f"If {'all' if wanted.share == 1 else f'{wanted.share:.0%}'} follow {name}"
    size = found.people or max(found.by_people)
    wrong = f" Another model is then picked in {found.misled:.0%} of studies." * (
        found.misled >= 0.01
    )
    if found.people:
        return f"{who}: {found.people:,}.{wrong}"
    tried = f"{size:,} people give {found.by_people[size][0]:.2f}.{wrong}"
    if found.prevails:
        more = found.ceiling > wanted.chance
        return f"{who}, {tried} {'Give each person more trials' if more else 'Change the design'}."
    return (
        f"{who}, no number will do, since with these trials the evidence does not favour it even "
        f"in the whole population. {tried}"
    )


def methods(
    models: Mapping[str, Model],
    found: Mapping[str, Needs],
    judge: Judge,
    wanted: Wanted,
    trials: int,
    task: str,
    done: Sequence[str],
    rng: Seed,
) -> Citation:
    criterion = judge.criterion.upper()
    cited = {name: model_words(own.name, own.citation) for name, own in models.items()}
    listed = "; ".join(f"{name}, {own.words}" for name, own in cited.items())
    sentences = [
        f"We planned by simulation to tell {len(models)} models apart ({listed}), with {task}.",
        *done,
    ]
    for name, own in found.items():
        chance, se = own.picks.chance
        sentences.append(
            f"People of {name} were {judge.sources[name]}; {criterion} picked it in {chance:.1%} "
            f"of {own.picks.right.size:,} simulated data sets (Monte Carlo SE {se:.1%}), each "
            "fitted by maximum likelihood with every model."
        )
    others = f", and the rest the other model{'s' * (len(found) > 2)}" * (wanted.share < 1)
    sentences += [
        "The trials needed were interpolated between simulations of repeats of the design. The "
        f"people needed came from {STUDIES:,} studies of each size, drawn from those "
        f"simulated so that on average {wanted.share:.0%} followed the true model{others}. "
        "A study picked a "
        f"model if its protected exceedance probability was over {SURE:g} (Stephan et al., 2009; "
        f"Rigoux et al., 2014), with −{criterion}/2 as the log evidence.",
        *_verdict(found, wanted, trials),
        f"Analyses used cogsure {__version__} ({seed_words(rng)}).",
    ]
    works = [work for own in cited.values() for work in own.references]
    return Citation(" ".join(sentences), (*works, *GROUP_WORKS))
