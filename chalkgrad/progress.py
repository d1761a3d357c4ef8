"""A progress bar for long work, shown on stderr when that is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_showing = threading.Lock()


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function for an engine to call with the fraction done, from any thread."""
    # A command that calls another shows only its own bar.
    if not sys.stderr.isatty() or not _showing.acquire(blocking=False):
        yield lambda done: None
        return

    from rich.console import Console
    from rich.progress import Progress

    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(description, total=1.0)
            yield lambda done: bars.update(task, completed=done)
    finally:
        _showing.release()
