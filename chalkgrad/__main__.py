"""The `chalkgrad` program."""

import gc
import logging
import warnings

from chalkgrad.cli import main


def run() -> None:
    # SymPy, matplotlib and torch make millions of lasting objects. Searching them for garbage
    # less often, and not at all on the way out, saves a good part of a short run.
    gc.set_threshold(200_000)
    # Libraries' remarks, such as on a letter that a font lacks, are not for our users.
    logging.getLogger("bs4").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "Glyph .* missing from font")
    try:
        main(prog_name="chalkgrad")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
