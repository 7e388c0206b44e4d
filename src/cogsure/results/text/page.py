"""A report as one HTML page that needs no network, script or other file."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from cogsure import __version__
from cogsure.core.works import Citation
from cogsure.io.output.protect import SIGNATURE
from cogsure.results.text.printout import Grid

MAX_ROWS = 500
_DPI, _SCREEN_DPI = 130, 100


@dataclass(frozen=True)
class Picture:
    png: bytes
    width: int
    description: str

    @classmethod
    def of(cls, figure: Figure, description: str) -> "Picture":
        image = BytesIO()
        # Tick labels are made only now, after the figure's own style has lapsed.
        with rc_context({"text.parse_math": False}):
            figure.savefig(image, format="png", dpi=_DPI)
        width = round(figure.get_figwidth() * _SCREEN_DPI)
        return cls(image.getvalue(), width, description)

    @property
    def base64(self) -> str:
        return b64encode(self.png).decode()


@dataclass(frozen=True)
class Section:
    heading: str
    #: In order: paragraphs, lists of lines, tables, pictures and subsections.
    blocks: Sequence["Block"]
    #: What this section adds to the verdict, if it found something amiss.
    concern: str = ""


Block = str | list[str] | Grid | Picture | Section


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    concerns: Sequence[str]
    #: What the verdict rests on.
    scope: str
    sections: Sequence[Section]
    version: str = __version__

    def html(self) -> str:
        """Every string is taken as text, never as markup."""
        environment = Environment(
            loader=PackageLoader("cogsure.results.text", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        template = environment.get_template("page.html")
        return template.render(vars(self), max_rows=MAX_ROWS, signature=SIGNATURE)


def methods_section(paragraph: Citation) -> Section:
    cited = sorted(set(paragraph.references))
    return Section("Methods", [paragraph.words, *[Section("References", [cited])] * bool(cited)])
