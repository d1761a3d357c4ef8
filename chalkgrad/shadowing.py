"""A clear message when a user's own file hides one of our packages."""

from importlib.util import find_spec
from pathlib import Path

# These names are short enough for a student to have used them too.
for name in ("calc", "proofs", "nets"):
    spec = find_spec(name)  # This finds the file without running it.
    ours = Path(__file__).resolve().parents[1] / name / "__init__.py"
    if spec and spec.origin and Path(spec.origin).resolve() != ours:
        raise ImportError(
            f"{spec.origin} hides chalkgrad's own package {name!r}. "
            f"Rename it (to my_{name}, say), then restart Python or the notebook's kernel."
        )
