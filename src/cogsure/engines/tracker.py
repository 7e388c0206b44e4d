"""What `Live` needs from whatever follows one condition's trials."""

from collections.abc import Mapping
from typing import Any, Protocol

from cogsure.distribution import Distribution, Flag

NOT_YET = Flag("not yet", "The trials so far give no estimate, so every value is NaN.", fatal=True)


class Tracker(Protocol):
    """The evidence of one condition so far. Its state depends on the trials added alone."""

    @property
    def trials(self) -> int:
        """How many trials were added, usable or not."""

    def add(self, trial: Mapping[str, Any]) -> None:
        """Take one trial: a float a column, NaN for none, or a likelihood model's category.

        Raises InputError, and stays as it was, if the values cannot go together.
        """

    def distribution(self) -> Distribution:
        """The current distribution of one cell: NaN and a fatal Flag while it is too early."""

    def fresh(self) -> "Tracker":
        """An empty tracker for another condition, which shares this one's tables."""
