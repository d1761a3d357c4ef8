"""A time limit for open-ended SymPy work, such as `simplify` and `integrate`.

Signals do not exist on Windows or off the main thread, and a child process breaks in scripts
without a `__main__` guard. So a watchdog thread asks the interpreter to raise an exception in the
working thread. That stops Python code, but not one long call into C: bound the size of numbers
before computing with them.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def within(seconds: float, work: Callable[[], Result]) -> Result | None:
    """Return `work()`, or None if it has not finished in time. Limits may be nested."""

    class TimeIsUp(BaseException):
        """Not an Exception, which SymPy would catch. One class per call keeps limits apart."""

    worker = ctypes.c_ulong(threading.get_ident())
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    working = threading.Lock()
    finished = False

    def watch() -> None:
        wait = max(seconds, 0.0)
        while not working.acquire(timeout=wait) and not finished:
            raise_in(worker, ctypes.py_object(TimeIsUp))
            wait = 0.2  # Ask again, in case a bare `except:` swallowed the first one.

    try:
        with working:
            try:
                threading.Thread(target=watch, daemon=True).start()
                return work()
            finally:
                finished = True
    except TimeIsUp:
        return None
