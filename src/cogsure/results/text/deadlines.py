"""How a fit treated time-outs and cut-offs, in words."""

from collections.abc import Sequence

from cogsure.core.notes import Deadline, Note, only
from cogsure.engines.ez.timeouts import Span
from cogsure.results.text.printout import counted


def sentences(notes: Sequence[Note]) -> list[str]:
    """What was done, for the printout and the methods paragraph."""
    return [said for note in only(notes, *Deadline) if (said := _say(Deadline(note.kind), note))]


def hints(notes: Sequence[Note]) -> list[str]:
    hint = (
        "If the task had a deadline, give it in seconds with deadline= (--deadline). If it had "
        "none, give deadline=False (--no-deadline)."
    )
    return [hint for _ in only(notes, Deadline.UNKNOWN)]


def found(notes: Sequence[Note]) -> float | None:
    """The latest time at which the RTs were taken to be cut off."""
    cut = only(notes, Deadline.CENSORED, Deadline.TRUNCATED)
    return max((float(f"{end:.3g}") for note in cut for end in note["at"].ends), default=None)


def span(times: Span) -> str:
    if not times.ends:
        return "each cell's slowest RT"
    shown = dict.fromkeys(f"{end:.{3 if times.rough else 4}g}" for end in times.ends)
    return f"{'about ' * times.rough}{' to '.join(shown)} s"


def _say(kind: Deadline, note: Note) -> str:
    trials = counted(note.count, "trial")
    match kind:
        case Deadline.PILED:
            return f"{trials} that piled up at one RT were taken as time-outs."
        case Deadline.RANDOM:
            return (
                f"{trials} with no response {_were(note.count)} taken as missing at random, since "
                "the RTs show that no deadline applied."
            )
        case Deadline.NEGLIGIBLE:
            return (
                f"The model expects next to no trials past {span(note['at'])}, so "
                "that limit needed no correction."
            )
        case Deadline.TRUNCATED:
            some = f" in {counted(note.count, 'cell')}" * note["some"]
            return (
                f"The RTs{some} were fitted as cut off at {span(note['at'])} (truncated), with an "
                f"estimated {note['share']:.1%} of decisions beyond."
            )
        case Deadline.CENSORED:
            return _censored(note)
        case Deadline.UNKNOWN:
            return (
                "Where the deadline was not known, a cell's slowest RT stood in for it."
                * note["stood_in"]
            )
        case Deadline.EARLY:
            return (
                f"By their accuracy, about {note.count:,.0f} of the trials under "
                f"{note['min_rt']:g} s may have been decisions. They were allowed for as far as "
                "the model expects any."
            )


def _censored(note: Note) -> str:
    missed, late, cut, at = note.count, note["late"], note["cut"], span(note["at"])
    kinds = [f"over {at}"] * bool(cut) + ["with no response"] * bool(missed > cut or not cut)
    trials = f"{counted(missed, 'trial')} {' or '.join(kinds)}"
    trials += f" by {at}" * (not cut and not note["unknown"])
    slow = "as slow, with an unknown RT (censored)"
    if late > missed - 0.5:
        return f"The {trials} {_were(missed)} fitted {slow}."
    if late < 1:
        return (
            f"The {trials} {_were(missed)} given little weight: to judge by the other RTs, "
            "hardly any decision takes that long."
        )
    return (
        f"Of the {trials}, about {late:,.0f} {_were(late)} fitted {slow}, as the other RTs imply. "
        "The rest were left out as possible inattention."
    )


def _were(count: float) -> str:
    return "was" if round(count) == 1 else "were"
