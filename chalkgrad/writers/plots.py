"""One style for all plots, and their conversion to picture files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib.backend_bases import RendererBase
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from chalkgrad.document import Figure
from chalkgrad.writers.console import printable

WIDTH = 6.3  # Inches: the 16 cm of the LaTeX page, so that labels keep their size there.
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 8.5,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.4,
    "savefig.dpi": 160,
    "svg.hashsalt": "chalkgrad",  # The same report gives the same file.
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def _styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", STYLE])


class Plot(matplotlib.figure.Figure):
    """A matplotlib figure that shows in a notebook, whether or not pyplot is in use."""

    def as_file(self, kind: str) -> bytes:
        """The plot as svg, pdf or png."""
        file = BytesIO()
        with _styled():
            self.savefig(file, format=kind, metadata=UNDATED[kind])
        return file.getvalue()

    def draw(self, renderer: RendererBase) -> None:
        # A colour such as "C0" is looked up only now, perhaps in a user's own savefig.
        with matplotlib.rc_context({"axes.prop_cycle": STYLE["axes.prop_cycle"]}):
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return self.as_file("png")


def draw(block: Figure) -> Plot:
    with _styled():
        figure = Plot(figsize=(WIDTH, block.height), layout="constrained")
        block.draw(figure)
    for label in _labels(figure):
        label.set(text=printable(label.get_text()), parse_math=False)
    return figure


def _labels(figure: matplotlib.figure.Figure) -> Iterator[Text]:
    """Whatever may hold users' text, where a $ is only a $. Ticks such as 10⁻⁵ are maths."""
    yield from figure.texts
    for axes in figure.axes:
        yield from (axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts)
    for legend in filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)]):
        yield from (legend.get_title(), *legend.get_texts())
