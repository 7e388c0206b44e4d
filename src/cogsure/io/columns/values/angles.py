"""The unit of a column of angles, and whether they use the whole circle."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.columns.values.times import Grouping
from cogsure.io.sources.table import Table

TURN = 2 * np.pi
#: The largest angle in radians, allowing for one rounded to 6.3.
_MOST_RADIANS = 6.31
#: A period of this size or more is in degrees or a unit as fine.
_LEAST_DEGREES = 45
_STATE = (
    "Give a full turn in the data's unit with period= (--period): 360 or 6.283185 for "
    "directions, 180 or 3.141593 for orientations."
)


def settle_period(
    table: Table, angles: Mapping[str, Array], period: float | None, groupings: Sequence[Grouping]
) -> tuple[float, list[Note]]:
    """A full turn in the unit of these columns, and any doubts. Raises if they do not fit it."""
    turn = period or (360.0 if any(map(_are_degrees, angles.values())) else TURN)
    doubts = []
    for header, values in angles.items():
        column = f"Column {header!r} of {table.title}"
        if np.isnan(values).all():
            raise InputError(f"{column} holds no angles.")
        # An orientation may be recorded round the whole dial, which is two of its periods.
        limit = 1.005 * (turn if _is_circle(turn) else 2 * turn)
        for row in np.flatnonzero(abs(values) > limit)[:1].tolist():
            unit = f"a period of {period:g}" if period else "radians" if turn == TURN else "degrees"
            raise InputError(
                f"{table.where(row)} has {values[row]:g} in column {header!r}, too large for "
                f"{unit}. Correct it, or leave it empty if it is missing. {_STATE}"
            )
        if turn >= _LEAST_DEGREES:
            doubts += _check_not_radians(column, values, turn, groupings)
        elif period is None and _are_whole(values) and np.nanmax(abs(values)) > 1:
            raise InputError(f"{column} holds only whole numbers, which are not radians. {_STATE}")
    return turn, doubts + _half_circle(table, list(angles.values()), turn, period is not None)


def _is_circle(turn: float) -> bool:
    return turn == 360 or abs(turn - TURN) < 0.01


def _are_whole(values: Array) -> bool:
    return not (values % 1 > 0).any()


def _are_degrees(values: Array) -> bool:
    """Whether too many values exceed a turn in radians to be slips or a code for "missing"."""
    large = values[abs(values) > _MOST_RADIANS]
    return bool(
        len(large) > 0.05 * np.isfinite(values).sum()
        and abs(large).max() > 2 * TURN
        and (len(np.unique(abs(large))) > 2 or _are_whole(values))
    )


def _check_not_radians(
    column: str, values: Array, turn: float, groupings: Sequence[Grouping]
) -> list[Note]:
    """Refuse a column or a file that is in radians; return a doubt about any such cell."""
    large, fractional = abs(values) > _MOST_RADIANS, values % 1 > 0
    # One or two distinct large values may be codes for "missing".
    if (fractional & ~large).any() and len(np.unique(abs(values[large]))) <= 2:
        raise InputError(
            f"{column} looks like radians (its angles lie within ±2π), but a full turn is taken "
            f"as {turn:g}. Give every angle one unit, radians if they are truly this small. "
            + _STATE
        )
    doubts = []
    for grouping in groupings:
        beyond, within = (np.bincount(grouping.index, rows) for rows in (large, fractional))
        for group in np.flatnonzero((beyond == 0) & (within >= 10))[:1].tolist():
            place = grouping.name(group)
            if grouping.binding:
                raise InputError(
                    f"{column} is in degrees, but the angles of {place} lie within ±2π, like "
                    "radians. Give them all one unit."
                )
            doubts.append(Read.ODD_ANGLES.note(place=place))
    return doubts


def _half_circle(table: Table, columns: Sequence[Array], turn: float, stated: bool) -> list[Note]:
    """Refuse angles that may be orientations, whose period is half a turn. With the period
    `stated`, give a note if they clearly are."""
    values = np.concatenate(columns) / turn
    values = values[np.isfinite(values)]
    for centre in (0, 0.25) if _is_circle(turn) else ():
        if (distance := abs(values - centre)).max() >= 0.2514:
            continue
        # Errors on a whole circle thin out gradually; orientations are still frequent at the edge.
        clear = (distance > 0.2125).sum() >= 8
        unsigned, half = (
            len(columns) == 1 and bool(values.min() >= 0),
            180 if turn == 360 else np.pi,
        )
        # Orientations come in degrees, or else in radians that were doubled to fill the circle.
        if not stated and (clear or turn == 360):
            raise InputError(
                f"The angles of {table.title} all lie within half the circle, so they may be "
                f"orientations. {_STATE}"
                + " Errors without their sign cannot be fitted."
                * unsigned
            )
        if clear:
            return [Read.HALF_CIRCLE.note(period=half, unsigned=unsigned)]
    return []
