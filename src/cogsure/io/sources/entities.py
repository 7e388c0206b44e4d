"""The parts of a BIDS file name, such as sub-01_task-flanker_run-1_events.tsv, as columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cogsure.io.sources.fields import Labels, Numbers, Parsed, header_key
from cogsure.io.sources.paths import stem

if TYPE_CHECKING:
    from cogsure.io.sources.parts import Part

_ENTITY = re.compile(r"(?:^|_)(sub|ses|task|acq|run)-([^\W_]+)(?=_|$)")


def with_entities(part: "Part", path: Path) -> "Part":
    """`part` with a column for each entity in its name, unless it has one so called."""
    entities = dict(_ENTITY.findall(stem(path)))
    if entities:
        taken = set(map(header_key, part.names))
        entities = {name: value for name, value in entities.items() if name not in taken}
    return WithConstants(part, entities) if entities else part


@dataclass(frozen=True)
class WithConstants:
    part: "Part"
    constants: dict[str, str]

    @property
    def path(self) -> Path | None:
        return self.part.path

    @property
    def names(self) -> tuple[str, ...]:
        return *self.part.names, *self.constants

    @property
    def notes(self) -> tuple[str, ...]:
        return self.part.notes

    def where(self, row: int) -> str:
        return self.part.where(row)

    def load(
        self, numbers: Sequence[int], labels: Sequence[int]
    ) -> tuple[list[Parsed], list[Labels]]:
        width = len(self.part.names)
        own_numbers, own_labels = ([i for i in at if i < width] for at in (numbers, labels))
        parsed, coded = self.part.load(own_numbers, own_labels or ([] if own_numbers else [0]))
        size = len(parsed[0].numbers.values if parsed else coded[0].codes)

        def label(i: int) -> Labels:
            return Labels(np.zeros(size, np.intp), (self.constants[self.names[i]],), untyped=True)

        def number(i: int) -> Parsed:
            if (text := self.constants[self.names[i]]).isdecimal():
                return Parsed(Numbers(np.full(size, float(text))))
            return Parsed(Numbers(np.full(size, np.nan)), label(i))

        return (
            [parsed.pop(0) if i < width else number(i) for i in numbers],
            [coded.pop(0) if i < width else label(i) for i in labels],
        )
