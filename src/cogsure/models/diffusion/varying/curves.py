"""Searching, interpolating and integrating many tabulated curves at once, a row each."""

import numpy as np

from cogsure.core.arrays import Array


def locate(nodes: Array, rows: Array, points: Array) -> Array:
    """The flat index of the node that begins each point's interval, or the nearest interval."""
    flat, left = nodes.ravel(), nodes.shape[1] - 1
    index = rows * nodes.shape[1] + np.zeros(points.shape, int)
    # Bisecting all points in step has no branches to mispredict, unlike np.searchsorted.
    while half := left // 2:
        index += half * (flat[half:].take(index) <= points)
        left -= half
    return index


def interpolate(nodes: Array, values: Array, slopes: Array, rows: Array, points: Array) -> Array:
    """Hermite's cubic through rising (M, G) curves, held level beyond their ends."""
    points = np.minimum(np.maximum(points, nodes[:, 0].take(rows)), nodes[:, -1].take(rows))
    index = locate(nodes, rows, points)
    after = index + 1
    node, value = nodes.take(index), values.take(index)
    width, rise = nodes.take(after) - node, values.take(after) - value
    # Slopes within three times the chord's keep the cubic rising (Fritsch & Carlson, 1980).
    left = np.minimum(slopes.take(index) * width, 3 * rise) - rise
    right = np.minimum(slopes.take(after) * width, 3 * rise) - rise
    share = (points - node) / np.maximum(width, 1e-300)
    return value + share * (rise + (1 - share) * (left - share * (left + right)))


def balanced(time: Array, values: Array) -> Array:
    """Corners for a polygon that lies as much outside a curve as inside it, unlike its chords."""
    widths = np.maximum(np.diff(time), 1e-300)
    turns = np.diff(np.diff(values) / widths)
    corners = values.copy()
    corners[:, 1:-1] -= turns * (widths[..., 1:] + widths[..., :-1]) / 24
    return corners


def log_areas(logs: Array) -> Array:
    """The log of the area under exp(`logs`) in each unit interval of the last axis.

    It is exact for a straight log and allows for its bend, so it holds where a density is steep.
    """
    rise = np.diff(logs)
    bend = np.empty_like(rise)
    bend[..., 1:-1] = (rise[..., 2:] - rise[..., :-2]) / 2
    bend[..., 0], bend[..., -1] = bend[..., 1], bend[..., -2]
    # Never 0, where the quotients below would be lost in rounding.
    steep = np.sqrt(rise * rise + 1e-6)
    fall = -np.expm1(-steep)
    # The mean of x·(1 − x)/2 under the straight log: 1/12 when that is level.
    sag = (1 / fall - 0.5 - 1 / steep) / steep
    return logs[..., :-1] + (rise + steep) / 2 + np.log(fall / steep) - np.clip(bend * sag, -1, 1)
