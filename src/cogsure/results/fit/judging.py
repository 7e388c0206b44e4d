"""The `Verdict` on a fit: its notes and flags, in words."""

from collections.abc import Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.notes import Compared, Fault, Note, Unchecked, only
from cogsure.distribution import Flags
from cogsure.engines.likelihood.tables.noise import MISSTATED
from cogsure.estimators.estimator import Cells
from cogsure.results.fit import checks
from cogsure.results.fit.verdict import Concern, Verdict, flag_concerns
from cogsure.results.text import findings, reading
from cogsure.results.text.deadlines import span
from cogsure.results.text.printout import counted


def judge(cells: Cells, flags: Flags, effects: Sequence[Note]) -> Verdict:
    """`effects` are the notes on the formula or design."""
    notes, size = cells.judge(), len(cells.n)
    concerns, checked = [], ["each cell's estimates"]
    every = tuple(quantity.name for quantity in cells.model.parameters)
    for note in only(notes, *Compared):
        checked += checks.subjects(note)
        if note["off"]:
            check = checks.show(note, size)
            concerns.append(Concern(check.names[0], check.concern, every))
    concerns += map(concern, only([*notes, *cells.notes], *Fault))
    rare = {
        flag: mask for flag, mask in flags.items() if flag.harmless and (flag.usual or _few(mask))
    }
    concerns += flag_concerns({f: mask for f, mask in flags.items() if f not in rare}, size)
    concerns += [Concern(*one) for one in reading.concerns(cells.data.notes)]
    concerns += map(concern, effects)
    unchecked = tuple(checks.omission(note, cells.model.name) for note in only(notes, *Unchecked))
    noted = tuple(one.point for one in flag_concerns(rare, size))
    return Verdict(concerns, tuple(checked), unchecked, noted)


def concern(note: Note) -> Concern:
    """Of a `Fault`."""
    bent, lack = note.parameters, f"lack of fit in {', '.join(note.parameters)}"
    match Fault(note.kind):
        case Fault.DEPARTURE:
            finding = note["finding"]
            text = findings.describe(finding, note["typical"], note["drift_unit"])
            where = "" if np.all(note.cells) else " and ".join(sorted(finding.conditions))
            return Concern(finding.name, text, bent, where, note.cells)
        case Fault.ENDS_EARLY:
            return Concern(
                "RTs end before the deadline",
                f"The deadline given is {span(note['stated'])}, but the RTs stop at "
                f"{span(note['at'])}, and the fit uses that. Check that the deadline is timed from "
                "the same moment as the RTs.",
            )
        case Fault.ENDS_ABRUPTLY:
            text = (
                f"The RTs stop at {span(note['at'])}, as if slower trials had been removed. The "
                "fit allows for that, at a cost in precision. Keep those rows if you have them, or "
                "state the deadline (--deadline). If none was removed, give deadline=False "
                "(--no-deadline)."
            )
            text += (
                " A deadline in the other cells would be too late to see, so state that too."
                * note["some"]
            )
            where = counted(note.count, "cell") * note["some"]
            return Concern("RTs end abruptly", text, bent, where, note.cells)
        case Fault.UNSTATED_END:
            text = (
                f"The fits expect about {note['expected']:.0f} trials a cell that are slower than "
                "its slowest. If slow trials were removed, state the cut-off as the deadline "
                "(--deadline). If none was, the model's tail is too long, as it is if bounds "
                "collapse; deadline=False (--no-deadline) turns this check off."
            )
            return Concern("RTs end abruptly", text, bent, "", note.cells)
        case Fault.CELLS_MISFIT:
            done = "were widened to match" if note["widened"] else "are too narrow"
            text = (
                f"Cells differ more than the design allows, and the effects' intervals {done}. Add "
                "the terms that are missing or, if cells are different people, name the "
                "participant column."
            )
            return Concern(lack, text, bent, of_cells=False)
        case Fault.CONDITIONS_MISFIT:
            text = (
                "Conditions or groups differ in a way that the formula leaves out, so the "
                "constrained values miss them. "
                + f"It may bias the effects on {', '.join(note['bent'])}. " * bool(note["bent"])
                + "Add the terms that are missing."
            )
            return Concern(f"lack of fit in {', '.join(note['poor'])}", text, bent, of_cells=False)
        case Fault.NOISE:
            text = (
                f"The noise was given as {note['given']:g}, but the residuals have an SD of "
                f"{note['pooled']:.3g}. Either the intervals have the wrong width or the model "
                "misses something. Leave out noise (--noise) to have it estimated."
            )
            where = "" if np.all(note.cells) else counted(note.count, "cell")
            return Concern(MISSTATED.name, text, bent, where, note.cells)
        case Fault.SKIPPED_TRIALS:
            text = (
                f"The trial numbers skip at {note['share']:.0%} of steps, and the model learns "
                "only from the trials that a cell has. That is right if the others were missed, or "
                "had other options. If they taught the same values, keep their rows, and give a "
                "condition in a formula and not in by (--by)."
            )
            return Concern("trials are skipped", text, bent)
        case Fault.CARRIED:
            text = (
                "The fit starts afresh in each block, but people seem to carry their values on: "
                f"that fits better by {note['gain']:.0f} in log-likelihood. If blocks were only "
                'rests, number the trials through the whole run, and give columns={"block": ""} '
                "(--column block=)."
            )
            return Concern("learning carries over blocks", text, bent)
        case Fault.RESTARTED:
            text = (
                "The fit carries values across conditions, but people seem to start afresh in "
                f"each: that fits better by {note['gain']:.0f} in log-likelihood. If the "
                'conditions had their own options, name their column with columns={"block": '
                '"NAME"} (--column block=NAME).'
            )
            return Concern("learning restarts", text, bent)
        case Fault.TOTAL:
            text = (
                "Each reward is close to the one before, whichever option was chosen. If the "
                "column holds the score so far, these estimates mean nothing. Name the column of "
                'what each trial paid with columns={"reward": "NAME"} (--column reward=NAME).'
            )
            return Concern("rewards look like a running total", text, bent)
        case Fault.START:
            text = (
                f"People seem to expect about {note['value']:g} from an option that they have not "
                f"tried: that fits better by {note['gain']:.0f} in log-likelihood. A wrong start "
                "bends the parameters, and can make groups seem to differ. Give "
                f"initial={note['value']:g} (--initial {note['value']:g}), or in your own "
                "learner have first return that."
            )
            return Concern("values start elsewhere", text, bent)
        case Fault.UNINFORMED:
            text = (
                "These trials say next to nothing of it, so the population's values that rest on "
                "it have no estimate. Fix it, or add trials whose responses depend on it."
            )
            return Concern(f"{', '.join(bent)} not informed", text, bent, of_cells=False)
        case Fault.AT_BOUND:
            text = (
                "Most people are at or near a limit of its range, where the data cannot tell "
                "values apart. Go by the interval, which runs to that limit. Widen the bounds if "
                "they can be wider, or fix it there."
            )
            return Concern(f"{', '.join(bent)} at a limit", text, bent, of_cells=False)
        case Fault.UNSETTLED:
            text = (
                "The search for the population stopped early, so its effects and SDs may be off. "
                "Fix parameters that the data barely inform, or use fewer terms."
            )
            return Concern("population not settled", text, bent, of_cells=False)
        case Fault.NO_EFFECT:
            advice = "It rests on cells that have no estimate, or on a single person."
            return Concern(f"no estimate of {'; '.join(note['terms'])}", advice)


def _few(cells: Array) -> bool:
    """Whether these are too few of a study's cells to move its means."""
    return cells.size >= 10 and bool(cells.mean() <= 0.2)
