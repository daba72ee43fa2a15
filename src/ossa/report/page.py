"""A report: one HTML file that needs nothing else."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from ossa.pictures.scans import jpeg
from ossa.report.scene import ASSETS, plotly_script
from ossa.verdict import Judged
from ossa.version import __version__

# Keeps the page of a long series small.
PICTURES_SHOWN = 12


@dataclass(frozen=True)
class Section:
    """A heading, a sentence, pictures by caption, a table whose first row is its heading, and a `scene` in 3D.

    A picture may be the text of an SVG, or the bytes of a JPEG.
    """

    title: str
    text: str = ""
    pictures: Mapping[str, Image.Image | str | bytes] = field(default_factory=dict)
    table: Sequence[Sequence[str]] = ()
    scene: Mapping[str, Any] | None = None
    wide: bool = False


def page(title: str, verdict: Judged | None, sections: Sequence[Section], notes: Sequence[str] = ()) -> str:
    """`notes` stand under the verdict."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(ASSETS), autoescape=True)
    environment.filters["embedded"] = _embedded
    template = environment.get_template("page.html")
    plotly = plotly_script().read_text("utf-8") if any(section.scene for section in sections) else None
    return template.render(
        title=title, verdict=verdict, notes=notes, sections=sections, plotly=plotly, version=__version__
    )


def _embedded(picture: Image.Image | str | bytes) -> str:
    if isinstance(picture, str):
        return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()
    return (
        "data:image/jpeg;base64," + base64.b64encode(picture if isinstance(picture, bytes) else jpeg(picture)).decode()
    )
