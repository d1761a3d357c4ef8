"""One allowance of time for all the open-ended work of a command."""

import time
from collections.abc import Callable
from typing import TypeVar

from calc.timelimit import within

Result = TypeVar("Result")

# For work that is known to end soon, whose result must not change on a busy machine.
AMPLE = 600


class Budget:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def share(self, fraction: float) -> "Budget":
        """Part of what is left, so that one hard step cannot starve those after it."""
        return Budget(self.left * fraction)

    def run(self, work: Callable[[], Result]) -> Result | None:
        """`work()`, or None if time runs out."""
        return within(self.left, work) if self.left > 0 else None

    def attempt(self, algebra: Callable[[], Result]) -> Result | None:
        """Like `run`, but also None if SymPy gives up, which it does by errors of many kinds."""
        try:
            return self.run(algebra)
        except Exception:
            return None
