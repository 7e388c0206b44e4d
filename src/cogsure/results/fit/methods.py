"""The methods paragraph of a fit, which can be pasted into a paper."""

from cogsure import __version__
from cogsure.core.notes import Fault, only
from cogsure.core.scales import LOG, LOGIT
from cogsure.core.works import Citation
from cogsure.engines.screening import Screening
from cogsure.results.fit import account
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.judging import concern
from cogsure.results.fit.marginal import MarginalPopulation
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.tables import FitTables
from cogsure.results.text import deadlines, reading
from cogsure.results.text.methods import conventions_words, model_words, seed_words
from cogsure.results.text.printout import counted


def methods_paragraph(fit: FitTables) -> Citation:
    """How this fit was made, from its own settings and counts."""
    cells, distribution = fit._cells, fit.distribution
    size = len(cells.n)
    by = " and ".join(map(str, fit._keys))
    where = f" in each of {size:,} cells defined by {by}" if size > 1 else ""
    low, high = cells.n.min(), cells.n.max()
    each = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    model, (how, intervals) = model_words(fit.model.name, fit.model.citation), cells.method
    read = cells.data.notes
    sentences = [
        f"We estimated the parameters of {model.words} {how}"
        f"{where}, using {counted(cells.n.sum(), 'trial')}{f' ({each} per cell)' * (size > 1)}.",
        conventions_words(distribution.conventions),
        *(f"We kept the rows {rule} ({outcome})." for rule, outcome in reading.filters(read)),
        *(f"We left out {loss.replace(' left out', '', 1)}." for loss in reading.lost_files(read)),
        _screening(fit),
        *deadlines.sentences(cells.notes),
        f"The {100 * fit.confidence_level:g}% intervals"
        f"{' of single cells' * bool(fit._constraints)} "
        f"{intervals.words} ({distribution.n_draws:,} draws per cell).",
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
        corrected = cells.estimates.sampling is not None
        sentences.append(_group_model(fit._constraints, corrected, bool(cells.joint)))
    if items := cells.data.items:
        sentences.append(
            f"The {counted(items.count, 'item')} ({items.column}) were treated as a random sample "
            "too: each trial's influence on the effects was summed by item, and the items' "
            "variance was added to the participants', less the part common to both, with "
            "Satterthwaite degrees of freedom."
        )
    sentences.append(f"Analyses used cogsure {__version__} ({seed_words(cells.settings.rng)}).")
    return Citation(" ".join(filter(None, sentences)), (*model.references, *intervals.references))


def _screening(fit: FitTables) -> str:
    cells, totals = fit._cells, account.totals(fit._cells)
    rule = _rule(cells.settings.screening) if cells.screened else ""
    if not totals:
        other = "other " * bool(
            reading.filters(cells.data.notes) or reading.lost_files(cells.data.notes)
        )
        return f"{rule} No {other}trials were left out." if rule else ""
    lost, whole = sum(totals.values()), sum(totals.values()) + cells.n.sum()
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


def _group_model(constraints: Constraints, corrected: bool, joint: bool) -> str:
    shared: dict[str, list[str]] = {}
    for name, design in constraints.designs.items():
        shared.setdefault(", ".join(f"“{one}”" for one in design.labels), []).append(name)
    terms = "; ".join(f"for {', '.join(names)}: {own}" for own, names in shared.items())
    for scale in (LOG, LOGIT):
        if names := [name for name, own in constraints.scales.items() if own is scale]:
            terms += f"; on the {scale.name} scale: {', '.join(names)}"
    inside = "The formulas acted on each trial, inside the likelihood. " * joint
    values = f"{'bias-corrected ' * corrected}cell estimates"
    robust = (
        "standard errors were bias-reduced cluster-robust ones, with Satterthwaite degrees of "
        "freedom."
    )
    if isinstance(constraints, MarginalPopulation):
        return (
            f"{inside}Population effects came from one multivariate normal distribution of the "
            "participants' parameters and within-participant effects "
            f"({counted(constraints.people, 'participant')}; terms {terms}). It was fitted by "
            "restricted marginal likelihood, with importance sampling and a weak penalty against "
            f"variances of zero; {robust}"
        )
    if isinstance(constraints, MixedPopulation):
        people = counted(constraints.people, "participant")
        slopes = any(len(panel.varying) for panel in constraints.panels.values())
        borrowed = "".join(
            f" The effects on {name} were estimated jointly with {' and '.join(own.lenders)}, by "
            "generalised least squares with the cells' error covariances."
            for name, own in constraints.borrowed.items()
        )
        return (
            f"{inside}Population effects came from a linear mixed model of each parameter's "
            f"{values} ({people}; terms {terms}), with a "
            f"random intercept{' and random slopes for within-participant terms' * slopes}. "
            f"Variance components were net of measurement error; {robust}{borrowed}"
        )
    weighted = "bias-corrected, precision-weighted" if corrected else "unweighted"
    how = (
        "one fit of all the trials"
        if joint
        else f"{weighted} least squares on the cells' estimates and draws"
    )
    text = (
        f"{inside}Effects came from {how} (terms {terms}). Their intervals reflect "
        "trial noise only, and do not extend to other participants."
    )
    poor = [
        concern(one).name
        for one in only(constraints.notes, Fault.CELLS_MISFIT)
        if corrected or joint
    ]
    return text + "".join(f" Intervals were widened for {name}." for name in poor)
