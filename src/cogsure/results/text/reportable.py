"""Results that end in a paper."""

from os import PathLike
from typing import TYPE_CHECKING

from cogsure.core.works import Citation
from cogsure.io.output.write import write_text
from cogsure.results.text.printout import Printable

if TYPE_CHECKING:
    from cogsure.results.text.page import Page


class Reportable(Printable):
    """Gives a result its `methods` and `report` from its `_methods` and `_page`."""

    if TYPE_CHECKING:
        # Some results compute it, and others hold it in a field, which a property would block.
        @property
        def _methods(self) -> Citation: ...

    @property
    def methods(self) -> str:
        """A paragraph on how this result was made, for a paper's or a grant's methods section."""
        return self._methods.words

    def report(self, path: str | PathLike[str]) -> None:
        """Write this result, with its figures and methods, as one self-contained HTML page."""
        write_text(self._page().html(), path)

    def _page(self) -> "Page":
        raise NotImplementedError
