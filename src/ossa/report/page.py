"""A report: one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from PIL import Image

from ossa.verdict import Judged
from ossa.version import __version__


@dataclass(frozen=True)
class Section:
    """A heading, a sentence, pictures or SVG charts by caption, and a table whose first row is its heading."""

    title: str
    text: str = ""
    pictures: Mapping[str, Image.Image | str] = field(default_factory=dict)
    table: Sequence[Sequence[str]] = ()


def page(title: str, verdict: Judged | None, sections: Sequence[Section]) -> str:
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader("ossa.report", "."), autoescape=True)
    environment.filters["embedded"] = _embedded
    template = environment.get_template("page.html")
    return template.render(title=title, verdict=verdict, sections=sections, version=__version__)


def _embedded(picture: Image.Image | str) -> str:
    if isinstance(picture, str):
        return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()
    stream = io.BytesIO()
    picture.save(stream, "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
