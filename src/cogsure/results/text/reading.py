"""How a source was read, in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath

from typing_extensions import assert_never

from cogsure.core.notes import Note, only
from cogsure.core.reading import Read
from cogsure.io.sources.fields import listing
from cogsure.io.sources.rows.join import joined_on
from cogsure.results.text.printout import counted

_CONVERTED = {
    "milliseconds": "seconds",
    "tenths of a millisecond": "seconds",
    "durations": "seconds",
    "degrees": "radians",
}
_LOST = Read.EMPTY_FILES, Read.LACKING_FILES
_STOPPED = "Check {}. A run that was stopped early leaves such a file."
_CHECK = "Check that you meant this."
_POOLED = (
    "{} in one cell, and a model fitted to a mixture describes none of them. Add that column to "
    "by (--by), or give participant=False (--no-participant) if you mean to pool."
)


def lines(notes: Sequence[Note]) -> tuple[str, ...]:
    """The whole account. The notes on one column share a line."""
    found: list[str] = []
    for role, own in groupby(only(notes, *Read), lambda note: note.values.get("role")):
        words = map(_words, own)
        found += words if role is None else [f"{role}: {', '.join(words)}"]
    return tuple(found)


def filters(notes: Sequence[Note]) -> list[tuple[str, str]]:
    """Each `where` rule, and what it left out before there were cells to count it in."""
    return [
        (f"where {note['rule']}", f"{note.count:,} of {note['of']:,} rows left out")
        for note in only(notes, Read.FILTER)
    ]


def lost_files(notes: Sequence[Note]) -> list[str]:
    """The count of files that could not be used."""
    return [
        f"{note.count:,} of {note['of']:,} files left out "
        f"(no {'rows' if note.kind is Read.EMPTY_FILES else repr(note['column'])})"
        for note in only(notes, *_LOST)
    ]


def lost_sheets(notes: Sequence[Note]) -> list[str]:
    count = sum(note.count for note in only(notes, Read.SHEET))
    return [f"{counted(count, 'sheet')} left out (hidden, or with other columns)"] if count else []


def concerns(notes: Sequence[Note]) -> list[tuple[str, str]]:
    """What was lost or pooled without the user's asking, in brief, and what to do."""
    found = [
        (loss, _STOPPED.format(listing(map(str, note["paths"]), 3)))
        for loss, note in zip(lost_files(notes), only(notes, *_LOST), strict=True)
    ]
    for note in only(notes, *Read):
        count, column = f"{note.count:,}", note.values.get("column")
        match note.kind:
            case Read.UNMATCHED:
                found.append((f"{count} rows with no match in {note['title']}", _CHECK))
            case Read.PRACTICE:
                advice = (
                    f"Column {column!r} marks some of the fitted trials as practice. To leave them "
                    f"out, add this to where (--where): {note['rule']}"
                )
                found.append(("practice trials are included", advice))
            case Read.FEW_NON_TARGETS:
                advice = (
                    f"They have fewer than {column!r} calls for, so swaps to the others count as "
                    "guesses. Check the headers and the empty cells."
                )
                found.append((f"{counted(note.count, 'row')} with too few non-targets", advice))
            case Read.NO_ID:
                advice = "They were left out. Fill in whose they are."
                found.append((f"{counted(note.count, 'row')} with no {column!r}", advice))
            case Read.NO_ITEM:
                advice = (
                    "They were kept, but what their items have in common is not allowed for. Fill "
                    "in the labels."
                )
                found.append((f"{counted(note.count, 'row')} with no {column!r}", advice))
            case Read.NAMED_BY_FILE:
                advice = "Each is taken for one more person, named after the file. Check that."
                found.append((f"{counted(note.count, 'file')} with no {column!r}", advice))
            case Read.CUES:
                advice = (
                    f"Choices follow the last trial with the same {column!r} more than the very "
                    "last trial. So its values seem to have options of their own, which the fit "
                    f'takes for the same ones. Name it with columns={{"block": "{column}"}} '
                    f"(--column block={column})."
                )
                found.append(("options are pooled", advice))
            case Read.MIXED if not note["meant"]:
                found.append(
                    ("people are pooled", _POOLED.format(f"{column!r} has {count} people"))
                )
            case Read.GROUPS:
                found.append(
                    (
                        "groups are pooled",
                        _POOLED.format(f"{column!r} has {count} groups that differ"),
                    )
                )
    return found


def _words(note: Note) -> str:
    count, kind = f"{note.count:,}", Read(note.kind)
    match kind:
        case Read.ROWS:
            origin = f"{note['files']:,} files" if note["files"] > 1 else note["title"]
            return f"{count} row{'s' * (note.count > 1)} of {note['form']} from {origin}"
        case Read.NOT_READ:
            return f"{note['folder']}: not read: {_by_extension(note['names'])}"
        case Read.EMPTY_FILES | Read.LACKING_FILES:
            lack = "rows" if kind is Read.EMPTY_FILES else f"column {note['column']!r}"
            return f"left out, with no {lack}: {', '.join(map(str, note['paths']))}"
        case Read.TITLES:
            return (
                f"{note['path']}: the header is on {note['unit']} {note['line']}; "
                f"the {note['unit']}s above it were skipped"
            )
        case Read.SHEET:
            others = f", not {listing(note['others'])}" if note["others"] else ""
            names = listing(note["names"])
            read = f"sheets {names} were" if note["names"][1:] else f"sheet {names} was"
            return f"{note['path']}: {read} read{others}"
        case Read.VALUE_LABELS:
            return f"{note['path']}: the value labels of {listing(note['columns'], 30)} were read"
        case Read.ARRAY:
            return f"{note['path']}: only the array {note['name']!r} was read"

        case Read.JOINED:
            on, added = joined_on(note["on"], note["by_file"]), listing(note["added"], 30)
            return f"joined {note['title']} on {on}, adding {added or 'nothing'}"
        case Read.UNMATCHED:
            return (
                f"not in {note['title']}, so its columns are empty in {count} rows: "
                f"{listing(note['keys'], 50)}"
            ) + f"; it has IDs like {listing(note['alike'])}, but they match only as typed" * bool(
                note["alike"]
            )
        case Read.UNUSED:
            return f"{counted(note.count, 'row')} of {note['title']} matched none of the rows used"
        case Read.FILTER:
            return ": ".join(*filters([note]))
        case Read.UNMET:
            return f"where: no row has {listing(note['values'])} in {note['column']!r}"
        case Read.EMPTIED:
            return f"where: no row is kept of {listing(map(str, note['paths']), 50)}"
        case Read.SCREENS:
            rows = counted(note.count, "row")
            return f"skipped {rows} from other screens than the trials, such as instructions"
        case Read.PRACTICE:
            return f"{note['column']}: some of the trials are marked as practice"

        case Read.COLUMN:
            return f"column {note['header']!r}"
        case Read.DIFFERENCE:
            return " minus ".join(map(repr, note["headers"]))
        case Read.SIGN:
            return f"the sign of {note['header']!r}, negative = not {note['role']}"
        case Read.EQUAL:
            strays = listing(note["strays"])
            lost = f"; {count} responses that name neither stimulus ({strays}) are missing"
            return " equals ".join(map(repr, note["headers"])) + lost * bool(strays)
        case Read.ONES:
            return f"column {note['header']!r} counts the 1s out of {note['total']!r}"
        case Read.DECIMAL_COMMAS:
            return "decimal commas"
        case Read.CODING:
            bound = (
                f" (there is no {note['role']!r} or stimulus column, so as in HDDM the response is "
                "the boundary reached, which is accuracy only if it was coded so)"
            )
            meanings = (f"{listing(labels)} = {meaning}" for labels, meaning in note["meanings"])
            return "; ".join(meanings) + bound * note["bound"]
        case Read.LABELS:
            others = f"; {count} others ({listing(note['others'])}) taken as no response"
            return f"values {listing(note['labels'])}" + others * bool(note["others"])
        case Read.OUT_OF:
            return f"out of {note['header']!r}"
        case Read.SQUARED:
            return "squared"
        case Read.UNIT:
            power, target = " squared" * note["squared"], _CONVERTED.get(note["unit"])
            return f"{note['unit']}{power}" + f", converted to {target}{power}" * bool(target)
        case Read.PERIOD:
            return f"period {note['period']:g}"
        case Read.SIGN_REMOVED:
            return "sign removed"
        case Read.NOT_POSITIVE:
            return f"{count} zero or negative taken as missing"
        case Read.NO_RESPONSE:
            return f"{count} coded {note['code']:g} taken as no response"
        case Read.ODD_MEDIAN:
            return f"although its median, {note['median']:g}, is more typical of {note['unit']}"
        case Read.ODD_TIMES:
            return (
                f"although {note['place']} looks like {note['unit']}, the rest like {note['rest']}"
            )
        case Read.ODD_ANGLES:
            return f"although the angles of {note['place']} lie within ±2π, like radians"
        case Read.HALF_CIRCLE:
            return (
                "all within half the circle: if they are orientations, pass "
                f"period={note['period']:.7g} (--period {note['period']:.7g})"
            ) + "; errors without their sign cannot be fitted" * note["unsigned"]
        case Read.FEW_NON_TARGETS:
            return f"{count} with fewer non-targets than {note['column']!r} calls for"
        case Read.TIMED_OUT:
            return f"{count} marked as time-outs taken as no response"
        case Read.LOOPS:
            return f"written by the loops {listing(note['loops'])} (where can choose among them)"
        case Read.WEIGHTED:
            return f"each as often as {note['header']!r} says"
        case Read.UNWEIGHTED:
            return f"each row is one trial (column {note['header']!r} is not used)"

        case Read.COUNTS:
            named = (repr(h) if h == c else f"{h!r} for {c}" for c, h in note["headers"].items())
            return f"counts: columns {', '.join(named)}"
        case Read.STIMULI:
            named = (h if h == role else f"{h} for {role}" for role, h in note["headers"].items())
            return f"stimuli: {count} distinct, from {', '.join(named)}"
        case Read.OPTIONS:
            return _options(note)
        case Read.CUES:
            return f"people seem to learn separately for each value of {note['column']!r}"
        case Read.POOLED:
            return (
                f"all {count} rows were summed into one cell, as if from one person; "
                "by (--by) keeps them apart"
            )
        case Read.SUMMED:
            return f"rows in the same cell were summed: {count} rows into {note['cells']:,}"
        case Read.GAP_IN_CELL | Read.GAP_IN_ROW:
            effect = (
                "leaves its cell without an estimate"
                if kind is Read.GAP_IN_CELL
                else "makes the counts beside it missing"
            )
            return (
                f"an empty count {effect} ({count} of the rows, first {note['first']}); "
                "write 0 if it means none"
            )
        case Read.LOOKALIKES:
            labels = listing(note["labels"])
            return f"{note['column']}: {labels} look alike but were kept as separate cells"
        case Read.PERCENT:
            return f"{note['column']} is in percent"
        case Read.HEADCOUNT:
            return f"n is taken as each person's trials, and multiplied by {note['column']!r}"
        case Read.PARTICIPANT:
            return f"participant: {note['column']!r}, so effects are those of the population"

        case Read.CODES:
            return f"{note['column']}: {listing(note['codes'])} taken as missing"
        case Read.MIXED:
            return f"up to {count} people in {note['column']!r} are pooled in one cell"
        case Read.GROUPS:
            return (
                f"{count} groups in {note['column']!r} are pooled, though they differ far more "
                "than trial noise allows"
            )
        case Read.NAMED_BY_FILE:
            return (
                f"{note['column']}: empty throughout {counted(note.count, 'file')}, so the file's "
                f"name stands for it: {listing(note['names'])}"
            )
        case Read.ITEMS:
            return f"items: {count} in {note['column']!r}, so effects hold for other items too"
        case Read.SPELLINGS:
            labels = listing(note["labels"])
            return f"{note['column']}: {labels} look alike but were kept as separate items"
        case Read.NO_ID | Read.NO_ITEM:
            return (
                f"{note['column']}: empty in {counted(note.count, 'row')} with a response, first "
                f"{note['first']}"
            )
        case Read.OUTSIDE:
            return f"{count} of {note['of']:,} people have a row in the outside table."
        case Read.NO_OUTSIDE_ROW:
            return _listed("People with no outside row", note)
        case Read.NOT_IN_FIT:
            return f"Outside rows with nobody in the fit: {count}."
        case Read.NAMELESS:
            return _listed(f"Outside rows with no {note['column']}", note, "places")
        case Read.WORDS:
            return _listed("Columns of words, not used", note)
        case _:
            assert_never(kind)


def _by_extension(names: Sequence[str]) -> str:
    """A program's logs, of which each person has one, are counted and not named."""
    counts = Counter(PurePath(name).suffix for name in names)
    many = {suffix: f"{n:,} {suffix} files" for suffix, n in counts.items() if suffix and n > 2}
    rest = listing(name for name in names if PurePath(name).suffix not in many)
    return ", ".join(filter(None, [*many.values(), rest]))


def _options(note: Note) -> str:
    each = " in each block" * (not note["labels"])
    said = {
        f"{note.count:,} options{each}, offered on every trial": True,
        f"{listing(note['misses'])} taken as no response": note["misses"],
        f"learning starts afresh in each {'block' if note['blocks'] else 'cell'}": True,
        "but it carries on across the formula's conditions": note["linked"],
        f"nothing is learned from {note['unfed']:,} choices with no reward": note["unfed"],
    }
    return "; ".join(words for words, holds in said.items() if holds)


def _listed(what: str, note: Note, key: str = "names") -> str:
    return f"{what} ({note.count:,}): {listing(map(str, note[key]))}."
