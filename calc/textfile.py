"""Reading a user's text file."""

from pathlib import Path

from calc.errors import InputError


def read_bytes(path: Path, limit_mb: int) -> bytes:
    """The file's content, unless it is missing or larger than the limit."""
    try:
        if path.stat().st_size > limit_mb * 1_000_000:
            raise InputError(f"{path} is larger than the limit of {limit_mb} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path, limit_mb: int) -> str:
    """The file as text, saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    raw = read_bytes(path, limit_mb)
    best = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise InputError(f"{path} is not a text file that we can read. Save it as UTF-8 text.")
    return str(best)
