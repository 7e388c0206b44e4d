"""Cells' RT curves averaged over people, in each condition. This needs only what is saved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogsure.analysis.checks.curves import BANDS, Curves, Mean, delta, mean_shares, mean_times
from cogsure.analysis.checks.replicas import MIN_ERRORS, QUANTILES
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution.core import tails
from cogsure.io.sources.names import people_headers
from cogsure.io.sources.table import FILE
from cogsure.results.fit.people import People

RT_KINDS = ("distributions", "quantiles", "accuracy", "delta")
# A column with more values than this is averaged over. Between people, numbers such as age are
# seldom groups.
_MOST_LEVELS, _MOST_NUMBERS_BETWEEN = 12, 4


class Samples(NamedTuple):
    """A sample is a cell's trials, or those at one level of the model's binary `inputs`. These
    fields, like those of `Curves`, are part of the format of saved fits."""

    #: A row a sample: its cell's keys, and the inputs.
    keys: pd.DataFrame
    inputs: tuple[str, ...]
    #: In the order of their codes.
    responses: tuple[str, ...]
    edges: Array
    curves: Mapping[str, Array]
    #: The fit's cells that have no sample here.
    left_out: int


def people_column(keys: pd.DataFrame) -> str | None:
    """The key that has a usual name for people."""
    return next(iter(people_headers(list(keys))), FILE if FILE in keys else None)


def people_of(keys: pd.DataFrame, participant: str | None) -> People:
    """If no key is known to hold people, all the cells are one person's, with no `column`."""
    if participant := participant or people_column(keys):
        return People.of(keys, participant)
    return People("", pd.Index([""]), np.zeros(len(keys), int), keys, list(keys), [])


def condition_columns(people: People) -> list[str]:
    """The keys that make conditions."""

    def few(name: str) -> bool:
        column = people.keys[name]
        numeric = pd.api.types.is_numeric_dtype(column)
        if name in people.within:
            return not numeric or column.nunique() <= _MOST_LEVELS
        return column.nunique() <= (_MOST_NUMBERS_BETWEEN if numeric else _MOST_LEVELS)

    return [name for name in people.keys if name != people.column and few(name)]


@dataclass(frozen=True)
class Averages:
    samples: Samples
    curves: Curves
    #: Its column is empty if all the samples are taken for one person's.
    people: People
    score: float

    @classmethod
    def of(
        cls, saved: Mapping[str, Any] | str, participant: str | None, level: float
    ) -> "Averages":
        if isinstance(saved, str):
            raise InputError(saved)
        samples = Samples(**saved)
        people = people_of(samples.keys, participant)
        return cls(samples, Curves(**samples.curves), people, ndtri(tails(level)[1]))

    @cached_property
    def conditions(self) -> list[str]:
        return condition_columns(self.people)

    @property
    def scored(self) -> bool:
        """Whether responses are right or wrong."""
        return self.samples.responses == ("error", "correct")

    def table(self) -> pd.DataFrame:
        parts = []
        for kind in RT_KINDS:
            if not self.objection(kind):
                points = self.points(kind)
                keys = self.samples.keys[self.conditions].take(points.pop("sample").to_numpy())
                keys = keys.reset_index(drop=True).astype(object)
                for name in keys:
                    keys[name] = keys[name].mask([name in (own or ()) for own in points.tied])
                points = points.drop(columns=["tied", "condition"])
                keys.columns = [f"by_{k}" if k in (*points, "figure") else k for k in keys]
                parts.append(pd.concat([keys, points], axis=1).assign(figure=kind))
        table = pd.concat(parts, ignore_index=True).infer_objects()
        return table[["figure", *table.columns[:-1]]]

    def objection(self, kind: str) -> str:
        """Why this figure cannot be drawn, if it cannot."""
        if kind == "accuracy" and len(self.samples.responses) != 2:
            return "Conditional accuracy needs two responses, and this model has more."
        if kind == "delta" and not self._contrasts:
            return (
                "A delta plot needs two conditions that the same people did. Put a column with "
                "two levels in `by` or the formula, or choose two levels with `where`."
            )
        if kind in ("quantiles", "delta") and self.points(kind).empty:
            who = "pair of a person's conditions" if kind == "delta" else "cell"
            return f"No {who} has the {MIN_ERRORS} like responses that quantiles need."
        return ""

    def points(self, kind: str) -> pd.DataFrame:
        """A row a point, with its `condition` in words and one `sample` that is of it. A difference
        has no one value in the columns that are `tied` to its contrast."""
        if kind not in self._points:
            found = self._deltas() if kind == "delta" else self._lines(kind)
            self._points[kind] = pd.concat(found, ignore_index=True).dropna(
                subset="y", ignore_index=True
            )
        return self._points[kind]

    @cached_property
    def _points(self) -> dict[str, pd.DataFrame]:
        return {}

    def _groups(self, columns: Sequence[str]) -> Iterator[tuple[str, Array]]:
        """The label and the samples of each combination of these columns."""
        keys, (code, levels) = self.samples.keys, self.people.levels(columns)
        # A word says what it is a level of, but a number does not.
        named = [not any(map(str.isalpha, "".join(map(str, keys[k].unique())))) for k in columns]
        named = [own or keys[k].dtype == bool for own, k in zip(named, columns, strict=True)]
        for at, level in enumerate(levels):
            parts = zip(columns, named, level, strict=True)
            yield (
                ", ".join(f"{name} = {value}" if own else value for name, own, value in parts),
                np.flatnonzero(code == at),
            )

    def _lines(self, kind: str) -> Iterator[pd.DataFrame]:
        names, edges, score = self.samples.responses, self.samples.edges, self.score
        for label, own in self._groups(self.conditions):
            curves = Curves(*(values[own] for values in self.curves))
            if kind == "accuracy":
                y = mean_shares(curves.band_shares, curves.n / BANDS, score)
                middles = (np.arange(BANDS) + 0.5) / BANDS
                yield _rows(label, own, names[1], middles, _exact(*curves.band_rts.mean(0)), y)
                continue
            # Correct responses come first.
            for code in range(len(names))[:: -1 if len(names) == 2 else 1]:
                if kind == "quantiles":
                    x = mean_shares(curves.shares[..., code, None], curves.n, score)
                    y = mean_times(curves.quantiles[:, :, code], score)
                    yield _rows(label, own, names[code], np.array(QUANTILES), x, y)
                else:
                    middles = edges[:-1] + np.diff(edges) / 2
                    y = mean_shares(curves.histograms[:, :, code], curves.n, score)
                    yield _rows(label, own, names[code], np.nan, _exact(middles, middles), y)

    @cached_property
    def _contrasts(self) -> list[str]:
        keys, within = self.samples.keys, self.people.within
        two = [name for name in within if keys[name].nunique() == 2]
        return [name for name in within if name in self.samples.inputs] or two

    def _deltas(self) -> Iterator[pd.DataFrame]:
        keys, response = self.samples.keys, "correct" if self.scored else "all"
        quantiles = self.curves.quantiles[:, :, 1 if self.scored else -1]
        for name in self._contrasts:
            # A model's input gives incongruent less congruent, and another column slow less fast.
            sides = list(self._groups([name]))[1::-1]
            if name not in self.samples.inputs:
                sides.sort(key=lambda side: -self.curves.band_rts[side[1], 0].mean())
            # A column such as the session may change with the condition, and then pairs nothing.
            varies = keys.groupby([self.people.person, keys[name]], observed=True).nunique().max()
            tied = [name, *(k for k in self.people.within if k != name and varies[k] == 1)]
            pair = self.people.levels([other for other in keys if other not in tied])[0]
            partner = np.full(pair.max() + 1, -1)
            partner[pair[sides[1][1]]] = sides[1][1]
            for label, own in self._groups(
                [other for other in self.conditions if other not in tied]
            ):
                first = own[np.isin(own, sides[0][1]) & (partner[pair[own]] >= 0)]
                x, y = delta(quantiles[first], quantiles[partner[pair[first]]], self.score)
                yield _rows(label, own, response, np.array(QUANTILES), x, y).assign(
                    contrast=f"{sides[0][0]} − {sides[1][0]}", tied=[tuple(tied)] * len(QUANTILES)
                )


def _exact(observed: Array, predicted: Array) -> Mean:
    unknown = np.full(len(observed), np.nan)
    return Mean(observed, predicted, unknown, unknown, unknown)


def _rows(
    label: str, samples: Array, response: str, quantile: Array | float, x: Mean, y: Mean
) -> pd.DataFrame:
    columns: dict[str, Any] = {"condition": label, "sample": samples[0], "tied": None}
    columns |= {"contrast": "", "response": response, "quantile": quantile}
    for axis, mean in (("x", x), ("y", y)):
        for part, values in zip(("", "_predicted", "_lower", "_upper"), mean[:4], strict=True):
            columns[axis + part] = np.broadcast_to(values, y.observed.shape)
    return pd.DataFrame(columns | {"cells": y.samples})
