"""The kinds of `Note` on how a source was read."""

from enum import Enum, auto


class Read(Enum):
    LINE, FILTER, LOST_FILES, CONCERN = auto(), auto(), auto(), auto()
