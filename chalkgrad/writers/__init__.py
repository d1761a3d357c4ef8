"""One writer per format. Each knows the blocks of `chalkgrad.document`, and nothing else."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module

from calc.errors import InputError
from chalkgrad.document import Document, Figure

# Each format but JSON is the module of that name here.
ENDINGS = {"text": ".txt", "markdown": ".md", "latex": ".tex", "html": ".html", "json": ".json"}
FORMATS = tuple(ENDINGS)
NO_PICTURE = "(To see this plot, save the report to a file.)"


@dataclass
class Target:
    """Where a document is going. It collects the pictures that must be saved beside it."""

    fragment: bool = False
    picture_folder: str | None = None  # None when printing, where there is no place for files.
    pictures: dict[str, bytes] = field(default_factory=dict)

    def add_picture(self, figure: Figure, kind: str) -> str | None:
        """The relative path by which the document can refer to the figure."""
        if self.picture_folder is None:
            return None
        from chalkgrad.writers.plots import draw

        path = f"{self.picture_folder}/{len(self.pictures) + 1}.{kind}"
        self.pictures[path] = draw(figure).as_file(kind)
        return path


def write(document: Document, format: str, target: Target) -> str:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    text: str = import_module(f"chalkgrad.writers.{format}").write(document, target)
    return text
