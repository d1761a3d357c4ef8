"""One worked part of a course sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chalkgrad.document import Block


@dataclass(frozen=True)
class Answer:
    """A part's solution: the blocks that show it, and its figures for the JSON output."""

    blocks: Sequence[Block]
    data: dict[str, Any]
