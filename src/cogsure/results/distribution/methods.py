"""The methods paragraph of a plan."""

from cogsure import __version__
from cogsure.core.works import EZ_BOOTSTRAP, KL_SAMPLING, Citation
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.methods import conventions_words, model_words
from cogsure.results.text.printout import counted

SAMPLING = {
    "kl": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({KL_SAMPLING.words}), with cogsure's own correction by the Fisher information",
    "kl-plain": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({KL_SAMPLING.words}), with no correction",
    "fisher": "approximated by the normal distribution that the Fisher information gives",
    "refit": "found by simulating experiments and fitting the model to each",
    "bootstrap": "found by drawing summary statistics from their sampling laws and inverting each "
    f"draw (after {EZ_BOOTSTRAP.words})",
}


def plan_paragraph(distribution: DisplayedDistribution) -> Citation:
    """How a sampling distribution was found."""
    context = distribution.context
    truth = ", ".join(f"{name} = {value:.4g}" for name, value in (distribution.truth or {}).items())
    citation = Citation(*context["citation"]) if "citation" in context else None
    model = model_words(context["model"], citation) if context else Citation("the model")
    design = f" in an experiment of {design_words(distribution)}" if context else ""
    how = SAMPLING.get(distribution.method, f"given by {distribution.method}")
    draws = counted(distribution.n_draws, "draw")
    if distribution.weights is not None:
        draws += f", weighted to an effective {distribution.effective_size:,.0f}"
    sentences = [
        f"We examined how well the parameters of {model.words} can be estimated{design}, taking "
        f"the true values to be {truth}.",
        conventions_words(distribution.conventions),
        f"The joint sampling distribution of the estimates was {how} ({draws}).",
        f"Analyses used cogsure {__version__} ({context.get('seed', 'seed not recorded')}).",
    ]
    cited = EZ_BOOTSTRAP.references * (distribution.method == "bootstrap")
    return Citation(" ".join(filter(None, sentences)), (*model.references, *cited))


def design_words(distribution: DisplayedDistribution) -> str:
    stimuli = distribution.context["stimuli"]
    over = (
        f" on {stimuli:,} distinct {'stimulus' if stimuli == 1 else 'stimuli'}" if stimuli else ""
    )
    if deadline := distribution.context.get("deadline"):
        over += f" with a deadline of {deadline:g} s"
    return counted(distribution.context["trials"], "trial") + over
