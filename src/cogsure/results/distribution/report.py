"""The HTML report of a plan: a sampling distribution, and what it says of the design."""

from cogsure.api.diagnose import diagnose
from cogsure.core.errors import InputError
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.distribution.methods import SAMPLING, design_words, plan_paragraph
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.page import Block, Picture, Section, methods_section, render
from cogsure.results.text.printout import Grid, counted

_MAX_PAIRED = 8


def plan_report(distribution: DisplayedDistribution) -> str:
    """One self-contained page: verdict, design, precision, diagnosis and methods."""
    if not distribution.truth or distribution.shape:
        raise InputError(
            "A plan's report needs one result of sampling_distribution. For data, use fit(...)"
            ".report."
        )
    context = distribution.context
    diagnosis, concerns, scope = _diagnosis(distribution)
    return render(
        f"{context['model']} plan: {design_words(distribution)}" if context else "Plan",
        f"Read with care: {counted(len(concerns), 'point')} to weigh before you run this design."
        if concerns
        else "At these values there is no ridge, second mode, pile on a bound or notable bias.",
        concerns,
        scope,
        [
            _design(distribution),
            _precision(distribution),
            diagnosis,
            methods_section(plan_paragraph(distribution)),
        ],
    )


def _design(distribution: DisplayedDistribution) -> Section:
    context, truth = distribution.context, distribution.truth or {}
    blocks: list[Block] = [f"One experiment has {design_words(distribution)}."] if context else []
    if distribution.conventions:
        blocks.append(f"Conventions: {distribution.conventions.rstrip('.')}.")
    values = [
        [one.name, f"{truth[one.name]:.4g}", one.unit, one.meaning]
        for one in distribution.parameters
    ]
    header = ["parameter", "value", "unit", "meaning"]
    blocks.append(Grid(header, len(values), values.__getitem__, "True values", [1]))
    if context.get("design"):
        header, *rows = context["design"]
        cut = f" (the first {len(rows):,})" * (len(rows) < context["stimuli"])
        blocks.append(
            Grid(header, len(rows), rows.__getitem__, f"Stimuli{cut}", range(len(header)))
        )
    return Section("Design", blocks)


def _precision(distribution: DisplayedDistribution) -> Section:
    how = SAMPLING.get(distribution.method, f"given by {distribution.method}")
    asked = distribution.context.get("method", "auto")
    why = [*distribution.remarks, *[f"The method “{asked}” was asked for."] * (asked != "auto")]
    shown = distribution.names[:_MAX_PAIRED]
    paired = DisplayedDistribution.of(distribution.marginal(*shown))
    cut = [f"The plot has the first {len(shown)} parameters."] * (shown != distribution.names)
    return Section(
        "Precision",
        [
            " ".join([f"The distribution of the estimates was {how}.", *why]),
            "Bias is the mean estimate less the truth. In 95% of such experiments the estimate "
            "falls between lower and upper.",
            estimates.sampling_grid(distribution._columns()),
            Picture.of(paired.pairs(), "The joint distribution of the estimates, pair by pair"),
            *cut,
        ],
    )


def _diagnosis(distribution: DisplayedDistribution) -> tuple[Section, list[str], str]:
    """The section, its concerns, and what they rest on."""
    try:
        found = diagnose(distribution)
    except InputError as error:
        flags = [f"{flag.name}: {flag.advice}" for flag in distribution.flags]
        missing = f"There is no diagnosis. {error}"
        return Section("Diagnosis", [missing]), [*flags, missing], "Only the draws were checked."
    concerns = [f"{one.description} {one.advice}" for one in found.findings]
    scope = (
        "This rests on draws at one set of true values. To search the whole range for other "
        "values that fit as well, run diagnose on the model and design."
    )
    blocks: list[Block] = [concerns or "Nothing was found.", scope]
    if len(pairs := found.dependence.round(2)):
        blocks.append(frame_grid(pairs, "Dependence between estimates"))
    return Section("Diagnosis", blocks), concerns, scope
