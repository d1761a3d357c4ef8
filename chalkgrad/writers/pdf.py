"""From LaTeX to PDF, through a TeX program on PATH."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

PROGRAMS = ("pdflatex", "lualatex", "xelatex")
SECONDS = 600
INSTALL = (
    "Install TeX Live (on Debian or Ubuntu: apt install texlive-latex-recommended "
    "texlive-pictures), MacTeX or MiKTeX"
)


class TexError(Exception):
    """TeX is missing, or it stopped."""


def tex_program() -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


def typeset(source: str, pictures: Mapping[str, bytes]) -> tuple[bytes, str]:
    """The PDF and TeX's log. TeX runs in a scratch folder, with shell escape off."""
    program = tex_program()
    if program is None:
        raise TexError(f"A PDF needs pdflatex, which is not on PATH. {INSTALL}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, content in {"report.tex": source.encode(), **pictures}.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(content)
        log = _run(program, folder)
        if "Rerun LaTeX" in log:  # A table that spans pages learns its widths in the first run.
            log = _run(program, folder)
        return (folder / "report.pdf").read_bytes(), log


def _run(program: str, folder: Path) -> str:
    try:
        run = subprocess.run(
            [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "report"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise TexError(f"TeX did not finish in {SECONDS} s") from None
    log = run.stdout.decode(errors="replace")
    if run.returncode:
        cause = next((line[2:] for line in log.splitlines() if line.startswith("! ")), log[-200:])
        advice = f". {INSTALL}" if "not found" in cause else ""
        raise TexError(f"TeX stopped: {cause.strip().rstrip('.')}{advice}")
    return log
