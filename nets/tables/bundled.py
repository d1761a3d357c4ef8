"""The data sets that ship with the package."""

from pathlib import Path


def folder() -> Path:
    """A wheel holds the data inside this package; a checkout holds them at its top level."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent / "data"


def locate(name: str | Path) -> Path:
    """The user's file of that name if there is one, else the bundled data set, such as `engel`."""
    path = Path(name)
    bundled = {file.stem: file for file in folder().glob("*.csv")}
    known = bundled.get(str(name).lower())
    return known if known and not path.is_file() else path
