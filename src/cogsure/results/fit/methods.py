"""Methods paragraphs that can be pasted into a paper, and the works that they cite."""

from typing import TYPE_CHECKING

from cogsure import __version__
from cogsure.engines.learned.model import Learned
from cogsure.engines.screening import Screening
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.population import Population
from cogsure.results.text.printout import counted

if TYPE_CHECKING:
    from cogsure.results.fit.result import Fit

_EZ, _KL = "Vandekerckhove & Fox, 2026", "Broomell, Sloman, & He, 2026"
_MODELS = {
    "DDM": "the EZ diffusion model (Wagenmakers, van der Maas, & Grasman, 2007)",
    "CDM": "the EZ circular diffusion model (Smith, 2016; Qarehdaghi & Rad, 2024)",
    "SDT": "the signal detection model",
    "SourceMonitoring": "the source-monitoring model (Batchelder & Riefer, 1990)",
    "SourceMonitoring4": f"the source-monitoring tree ({_EZ})",
    "GCM": "the generalized context model (Nosofsky, 1986)",
    "CPT": "cumulative prospect theory (Tversky & Kahneman, 1992)",
    "MPT": "a multinomial processing tree model",
}
_REFERENCES = {
    "Batchelder & Riefer, 1990": "Batchelder, W. H., & Riefer, D. M. (1990). Multinomial "
    "processing models of source monitoring. Psychological Review, 97, 548–564.",
    "Qarehdaghi & Rad, 2024": "Qarehdaghi, H., & Rad, J. A. (2024). EZ-CDM: Fast, simple, robust, "
    "and accurate estimation of circular diffusion model parameters. Psychonomic Bulletin & "
    "Review, 31, 2058–2091.",
    "Smith, 2016": "Smith, P. L. (2016). Diffusion theory of decision making in continuous "
    "report. Psychological Review, 123(4), 425–451.",
    _EZ: "Vandekerckhove, J., & Fox, E. L. (2026). Fast uncertainty quantification in EZ "
    "cognitive models. Draft of January 6, 2026.",
    "Wagenmakers, van der Maas, & Grasman, 2007": "Wagenmakers, E.-J., van der Maas, H. L. J., & "
    "Grasman, R. P. P. P. (2007). An EZ-diffusion model for response time and accuracy. "
    "Psychonomic Bulletin & Review, 14, 3–22.",
}
# By whether the model has a likelihood, and the method.
_INTERVALS = {
    (False, "calibrated"): "came from a parametric bootstrap of the summary statistics "
    f"({_EZ}), with sampling laws recalibrated to cover the true values on trial data",
    (False, "published"): "came from a parametric bootstrap of the summary statistics, with the "
    f"sampling laws as published ({_EZ})",
    (True, "calibrated"): "were profile-likelihood intervals with a small-sample correction, and "
    "standard errors the SDs of draws that follow the profiles",
    (True, "resampling"): "were the central part of the sampling distribution at the estimate "
    f"({_KL}), found by refitting simulated data",
}
_LEARNED = {
    "calibrated": "came from the learned distribution of the summary statistics, calibrated on "
    "further simulations",
    "published": "were the central part of the estimates' learned sampling distribution",
}
SAMPLING = {
    "kl": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({_KL}), with cogsure's own correction by the Fisher information",
    "kl-plain": "computed from the Kullback–Leibler divergence between the model's predictions "
    f"({_KL}), with no correction",
    "fisher": "approximated by the normal distribution that the Fisher information gives",
    "refit": "found by simulating experiments and fitting the model to each",
    "bootstrap": "found by drawing summary statistics from their sampling laws and inverting each "
    f"draw (after {_EZ})",
}


def methods_paragraph(fit: "Fit") -> str:
    """How this fit was made, from its own settings and counts."""
    cells, distribution = fit._cells, fit.distribution
    likelihood, size = bool(fit._fitted.statistics), len(cells.n)
    by = ", ".join(map(str, cells.keys))
    where = f" in each of {size:,} cells defined by {by}" if size > 1 else ""
    low, high = cells.n.min(), cells.n.max()
    each = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    how = "by maximum likelihood" if likelihood else "in closed form from summary statistics"
    intervals = _INTERVALS[likelihood, distribution.method]
    if isinstance(fit.model, Learned):
        how = "by matching summary statistics to those that were learned from simulations of it"
        intervals = _LEARNED[distribution.method]
    elif cells.timeouts and cells.timeouts.window:
        how = "from summary statistics"
    sentences = [
        f"We estimated the parameters of {_model(fit.model.name, distribution.conventions)} {how}"
        f"{where}, using {counted(cells.n.sum(), 'trial')}{f' ({each} per cell)' * (size > 1)}.",
        _conventions(distribution.conventions),
        *("We kept the rows {} ({}).".format(*line.rsplit(": ", 1)) for line in cells.filtered),
        *(f"There were {loss}." for loss in cells.dropped),
        _screening(fit),
        *(cells.timeouts.sentences() if cells.timeouts else ()),
        f"The {100 * fit.confidence_level:g}% intervals"
        f"{' of single cells' * bool(fit._constraints)} "
        f"{intervals} ({distribution.n_draws:,} draws per cell).",
    ]
    if fit.flags:
        flagged = (
            f"{flag.name} ({counted(mask.sum(), 'cell')})" for flag, mask in fit.flags.items()
        )
        kept = " Flagged cells that have an estimate were kept." * bool(fit._constraints)
        sentences.append(f"Checks flagged: {', '.join(flagged)}.{kept}")
    if wider := [one.label for one in fit._wider]:
        sentences.append(f"Checks of the study as a whole found: {', '.join(wider)}.")
    if fit._constraints:
        sentences.append(_group_model(fit._constraints, fit._fitted.sampling is not None))
    seed = seed_words(cells.settings.rng) if cells.settings else "seed not recorded"
    return " ".join([*filter(None, sentences), f"Analyses used cogsure {__version__} ({seed})."])


def plan_paragraph(distribution: DisplayedDistribution) -> str:
    """How a sampling distribution was found."""
    context = distribution.context
    truth = ", ".join(f"{name} = {value:.4g}" for name, value in (distribution.truth or {}).items())
    model = _model(context["model"], distribution.conventions) if context else "the model"
    design = f" in an experiment of {design_words(distribution)}" if context else ""
    how = SAMPLING.get(distribution.method, f"given by {distribution.method}")
    draws = counted(distribution.n_draws, "draw")
    if distribution.weights is not None:
        draws += f", weighted to an effective {distribution.effective_size:,.0f}"
    sentences = [
        f"We examined how well the parameters of {model} can be estimated{design}, taking the "
        f"true values to be {truth}.",
        _conventions(distribution.conventions),
        f"The joint sampling distribution of the estimates was {how} ({draws}).",
        f"Analyses used cogsure {__version__} ({context.get('seed', 'seed not recorded')}).",
    ]
    return " ".join(filter(None, sentences))


def design_words(distribution: DisplayedDistribution) -> str:
    stimuli = distribution.context["stimuli"]
    over = (
        f" on {stimuli:,} distinct {'stimulus' if stimuli == 1 else 'stimuli'}" if stimuli else ""
    )
    if deadline := distribution.context.get("deadline"):
        over += f" with a deadline of {deadline:g} s"
    return counted(distribution.context["trials"], "trial") + over


def seed_words(rng: object) -> str:
    if rng is None:
        return "its fixed default seed"
    return f"seed {rng}" if hasattr(rng, "__index__") else "a user-supplied random generator"


def references(paragraph: str) -> list[str]:
    """Full entries for the works that `paragraph` cites, as far as they are on record."""
    return [entry for citation, entry in _REFERENCES.items() if citation in paragraph]


def _model(name: str, conventions: str) -> str:
    # A user's model may borrow a built-in one's name, and must not borrow its citation.
    own = f"the model “{name}”"
    return own if "defined by the user" in conventions else _MODELS.get(name.split()[0], own)


def _conventions(text: str) -> str:
    return f"The conventions were: {text.rstrip('.')}." if text else ""


def _screening(fit: "Fit") -> str:
    cells, rule = fit._cells, ""
    # Data too large to hold leave no trials behind, but the account of what was read names RTs.
    if cells.settings and any(line.startswith("rt:") for line in cells.reading):
        rule = _rule(cells.settings.screening)
    totals = fit.exclusions.groupby("reason")["n"].sum()
    if totals.empty:
        other = "other " * bool(cells.filtered or cells.dropped)
        return f"{rule} No {other}trials were left out." if rule else ""
    lost, whole = totals.sum(), totals.sum() + cells.n.sum()
    reasons = "; ".join(f"{reason}: {n:,}" for reason, n in totals.items())
    return (
        f"{rule} We left out {lost:,} of {whole:,} trials ({lost / whole:.2%}; {reasons}).".strip()
    )


def _rule(screening: Screening) -> str:
    fast = "those under 0.1 s (or under a quarter of the cell's median, if less)"
    slow = "those far beyond an exponential tail fitted to the cell's slower RTs"
    sides = [
        f"as {reason} {automatic if limit is None else f'those {side} {limit:g} s'}"
        for reason, automatic, side, limit in (
            ("anticipations", fast, "under", screening.min_rt),
            ("lapses" + " or time-outs" * bool(screening.max_rt), slow, "over", screening.max_rt),
        )
        if screening.automatic or limit is not None
    ]
    return (
        f"We screened RTs, counting {', and '.join(sides)}." if sides else "RTs were not screened."
    )


def _group_model(constraints: Constraints, corrected: bool) -> str:
    shared: dict[str, list[str]] = {}
    for name, design in constraints.designs.items():
        shared.setdefault(", ".join(design.terms), []).append(name)
    terms = "; ".join(f"for {', '.join(names)}: {own}" for own, names in shared.items())
    if isinstance(constraints, Population):
        people = counted(max(model.people for model in constraints.models.values()), "participant")
        slopes = any(len(panel.varying) for panel in constraints.panels.values())
        return (
            f"Population effects came from a linear mixed model of each parameter's "
            f"{'bias-corrected ' * corrected}cell estimates ({people}; terms {terms}), with a "
            f"random intercept{' and random slopes for within-participant terms' * slopes}. "
            "Variance components were net of measurement error; standard errors were "
            "bias-reduced cluster-robust ones, with Satterthwaite degrees of freedom."
        )
    text = (
        f"Effects came from {'bias-corrected, precision-weighted' if corrected else 'unweighted'} "
        f"least squares on the cells' estimates and draws (terms {terms}). Their intervals reflect "
        "trial noise only, and do not extend to other participants."
    )
    poor = [one.name for one in constraints.concerns if one.parameters and corrected]
    return text + "".join(f" Intervals were widened for {name}." for name in poor)
