"""The HTML report of a plan: a sampling distribution, and what it says of the design."""

from cogsure import __version__
from cogsure.analysis.checks.diagnosis import examine_draws
from cogsure.core.errors import InputError
from cogsure.core.works import EZ_BOOTSTRAP, KL_SAMPLING, Citation
from cogsure.distribution import Distribution
from cogsure.results.distribution.findings import dependence_table, finding
from cogsure.results.distribution.summary import columns, pairs_title
from cogsure.results.figures.pairs import pairs_plot
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.methods import conventions_words, model_words
from cogsure.results.text.page import Block, Page, Picture, Section, methods_section
from cogsure.results.text.printout import Grid, counted

_MAX_PAIRED = 8
_METHODS = {
    "kl": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({KL_SAMPLING.words}), with cogsure's own correction by the Fisher information",
    "kl-plain": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({KL_SAMPLING.words}), with no correction",
    "fisher": "approximated by the normal distribution that the Fisher information gives",
    "refit": "found by simulating experiments and fitting the model to each",
    "bootstrap": "found by drawing summary statistics from their sampling laws and inverting each "
    f"draw (after {EZ_BOOTSTRAP.words})",
}


def plan_report(distribution: Distribution) -> str:
    """One self-contained page: verdict, design, precision, diagnosis and methods."""
    if not distribution.truth or distribution.shape:
        raise InputError(
            "A plan's report needs one result of sampling_distribution. For data, use fit(...)"
            ".report."
        )
    context = distribution.context
    diagnosis, concerns, scope = _diagnosis(distribution)
    return Page(
        f"{context['model']} plan: {_design_words(distribution)}" if context else "Plan",
        f"Read with care: {counted(len(concerns), 'point')} to weigh before you run this design."
        if concerns
        else "At these values there is no ridge, second mode, pile on a bound or notable bias.",
        concerns,
        scope,
        [
            _design(distribution),
            _precision(distribution),
            diagnosis,
            methods_section(_paragraph(distribution)),
        ],
    ).html()


def _paragraph(distribution: Distribution) -> Citation:
    """How a sampling distribution was found."""
    context = distribution.context
    truth = ", ".join(f"{name} = {value:.4g}" for name, value in (distribution.truth or {}).items())
    citation = Citation(*context["citation"]) if context.get("citation") else None
    model = model_words(context["model"], citation) if context else Citation("the model")
    design = f" in an experiment of {_design_words(distribution)}" if context else ""
    draws = counted(distribution.n_draws, "draw")
    if distribution.weights is not None:
        draws += f", weighted to an effective {distribution.effective_size:,.0f}"
    sentences = [
        f"We examined how well the parameters of {model.words} can be estimated{design}, taking "
        f"the true values to be {truth}.",
        conventions_words(distribution.conventions),
        f"The joint sampling distribution of the estimates was {_how(distribution)} ({draws}).",
        f"Analyses used cogsure {__version__} ({context.get('seed', 'seed not recorded')}).",
    ]
    cited = EZ_BOOTSTRAP.references * (distribution.method == "bootstrap")
    return Citation(" ".join(filter(None, sentences)), (*model.references, *cited))


def _design_words(distribution: Distribution) -> str:
    stimuli = distribution.context["stimuli"]
    over = (
        f" on {stimuli:,} distinct {'stimulus' if stimuli == 1 else 'stimuli'}" if stimuli else ""
    )
    if deadline := distribution.context.get("deadline"):
        over += f" with a deadline of {deadline:g} s"
    return counted(distribution.context["trials"], "trial") + over


def _how(distribution: Distribution) -> str:
    return _METHODS.get(distribution.method, f"given by {distribution.method}")


def _design(distribution: Distribution) -> Section:
    context, truth = distribution.context, distribution.truth or {}
    blocks: list[Block] = [f"One experiment has {_design_words(distribution)}."] if context else []
    if distribution.conventions:
        blocks.append(f"Conventions: {distribution.conventions.rstrip('.')}.")
    values = [
        [one.name, f"{truth[one.name]:.4g}", one.unit, one.meaning]
        for one in distribution.parameters
    ]
    header = ["parameter", "value", "unit", "meaning"]
    blocks.append(Grid.of(header, values, "True values", [1]))
    if context.get("design"):
        header, *rows = context["design"]
        cut = f" (the first {len(rows):,})" * (len(rows) < context["stimuli"])
        blocks.append(Grid.of(header, rows, f"Stimuli{cut}", range(len(header))))
    return Section("Design", blocks)


def _precision(distribution: Distribution) -> Section:
    asked = distribution.context.get("method", "auto")
    why = [*distribution.remarks, *[f"The method “{asked}” was asked for."] * (asked != "auto")]
    shown = distribution.names[:_MAX_PAIRED]
    pairs = pairs_plot(distribution.marginal(*shown), None, pairs_title(distribution))
    cut = [f"The plot has the first {len(shown)} parameters."] * (shown != distribution.names)
    return Section(
        "Precision",
        [
            " ".join([f"The distribution of the estimates was {_how(distribution)}.", *why]),
            "Bias is the mean estimate less the truth. In 95% of such experiments the estimate "
            "falls between lower and upper.",
            estimates.sampling_grid(columns(distribution)),
            Picture.of(pairs, "The joint distribution of the estimates, pair by pair"),
            *cut,
        ],
    )


def _diagnosis(distribution: Distribution) -> tuple[Section, list[str], str]:
    """The section, its concerns, and what they rest on."""
    try:
        found = examine_draws(distribution)
    except InputError as error:
        flags = [f"{flag.name}: {flag.advice}" for flag in distribution.flags]
        missing = f"There is no diagnosis. {error}"
        return Section("Diagnosis", [missing]), [*flags, missing], "Only the draws were checked."
    concerns = [f"{one.description} {one.advice}" for one in map(finding, found.notes)]
    scope = (
        "This rests on draws at one set of true values. To search the whole range for other "
        "values that fit as well, run diagnose on the model and design."
    )
    blocks: list[Block] = [concerns or "Nothing was found.", scope]
    if len(pairs := dependence_table(found.distribution).round(2)):
        blocks.append(frame_grid(pairs, "Dependence between estimates"))
    return Section("Diagnosis", blocks), concerns, scope
