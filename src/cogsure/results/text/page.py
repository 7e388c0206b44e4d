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
from cogsure.results.text.printout import Grid

MAX_ROWS = 500
_DPI, _SCREEN_DPI = 130, 100


@dataclass(frozen=True)
class Picture:
    png: str
    width: int
    description: str

    @classmethod
    def of(cls, figure: Figure, description: str) -> "Picture":
        image = BytesIO()
        # Tick labels are made only now, after the figure's own style has lapsed.
        with rc_context({"text.parse_math": False}):
            figure.savefig(image, format="png", dpi=_DPI)
        width = round(figure.get_figwidth() * _SCREEN_DPI)
        return cls(b64encode(image.getvalue()).decode(), width, description)


@dataclass(frozen=True)
class Section:
    heading: str
    #: In order: paragraphs, lists of lines, tables, pictures and subsections.
    blocks: Sequence["Block"]
    #: What this section adds to the verdict, if it found something amiss.
    concern: str = ""


Block = str | list[str] | Grid | Picture | Section


def render(
    title: str, verdict: str, concerns: Sequence[str], scope: str, sections: Sequence[Section]
) -> str:
    """`scope` says what the verdict rests on. Every string is taken as text, never as markup."""
    environment = Environment(
        loader=PackageLoader("cogsure.results.text", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        verdict=verdict,
        concerns=concerns,
        scope=scope,
        sections=sections,
        version=__version__,
        max_rows=MAX_ROWS,
    )


def methods_section(paragraph: Citation) -> Section:
    cited = sorted(set(paragraph.references))
    return Section("Methods", [paragraph.words, *[Section("References", [cited])] * bool(cited)])
