"""Finding the chains `a = b = c` in a file, and the source line of each of their sides.

This only cuts the text up. What a side means is for the formula reader to say.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from calc.marking.fragments import (
    SPACE,
    STRUCTURE,
    Fragment,
    depth,
    ends_with,
    mentions_derivative,
    opens_with,
)
from calc.marking.layout import Row, rows_of
from calc.marking.markup import GROUP
from calc.marking.tables import cut_up


@dataclass(frozen=True)
class Side:
    text: str
    line: int
    relation: str = "="  # What leads to it: "=", "≈" or "+=".


@dataclass(frozen=True)
class Statement:
    """A chain, or a formula that stands alone on its line."""

    sides: tuple[Side, ...]
    condition: str = ""  # As in "for x > 0". In "assume x > 0" it is the one side too.
    commented: bool = False

    @property
    def line(self) -> int:
        return self.sides[0].line

    def __str__(self) -> str:
        first, *rest = self.sides
        return " ".join([first.text, *(f"{side.relation} {side.text}" for side in rest)]).strip()


_COMPARISON = re.compile(r"[<>≤≥≠]|!=|\\(?:[lg]eq?|[lg]t|neq?)(?![A-Za-z])")
_IS = re.compile(r"(?:is|equals|be|becomes)(?: equal to| just| simply| then| therefore)?|:")
_ASIDE = re.compile(r"\b(?:at|for|when|if|since|because|as|using|use|with|where|by|of)\b|#", re.I)
_PROVIDED = re.compile(r"(?:\b(?:for|if|when|whenever|where|since|because|as|with)(?: all)?|^)$")
_ASSUMED = re.compile(r"\b(?:assume|assuming|suppose|let|throughout)(?: that)?$", re.IGNORECASE)
_LEADS_TO_LEFT = re.compile(
    r"(?:^|\b(?:at|point|let|and|so|then|thus|hence|get|have|find|gives|that))$", re.IGNORECASE
)
_SETTING = r"[\w\\{}]+\s*=[^=|;,()]*(?:\([^=()]*\)[^=|;,()]*)?"
_EVALUATED_AT = re.compile(
    rf"""(?:\\(?:right|[bB]igg?r?)\s*)?(?:\||\\r?vert)\s*
        (?:_\s*(?=\{{[^}}]*(?:\}}[^}}]*)?=)(?P<braced>{GROUP}) | _?(?P<bare>\w+=-?[\d./]+))
    | (?:\|_)?\((?P<bracketed>{_SETTING}(?:,\s*{_SETTING})*)\)
    """,
    re.VERBOSE,
)
_TUPLES = re.compile(
    r"\s*(?:\\left)?\(([^()]*,[^()]*?)(?:\\right)?\)\s*=\s*(?:\\left)?\((.*?)(?:\\right)?\)\s*"
)


def statements_in(text: str) -> list[Statement]:
    chains = _Chains()
    for row, fragments in cut_up(rows_of(text)):
        chains.add_row(row, fragments)
    return [statement for chain in chains.found for statement in _statements(chain)]


class _Chains:
    """Joins the fragments that belong to one chain, across rows."""

    def __init__(self) -> None:
        self.found: list[Fragment] = []
        self.open: Fragment | None = None  # The chain that a row starting with = would carry on.
        self.adjacent = False  # Whether that chain is in the last row that had anything in it.
        self.dangling: Fragment | None = None  # A left side that a line break may have cut off.

    def add_row(self, row: Row, fragments: list[Fragment]) -> None:
        last: Fragment | None = None  # The last chain of this row.
        loose, self.dangling = self.dangling, None  # The fragment before, if it is in no chain.
        touched = False
        for index, fragment in enumerate(fragments):
            opens_row = index == 0 and not fragment.lead
            if loose and _completes(loose, fragment):
                loose.text += "" if opens_with(fragment.text) == "relation" else " ="
                loose.append(fragment)
                fragment = loose
            loose = None
            if self.open and self._continues(fragment, opens_row and self.adjacent, row):
                self.open.append(fragment)
                last, touched = self.open, True
            elif fragment.has_relation:
                self.found.append(last := fragment)
                is_aside = _ASIDE.search(fragment.lead) and not mentions_derivative(fragment.left)
                if not (is_aside or (touched and _ASIDE.search(fragment.lead))):
                    self.open, touched = fragment, True
            elif _COMPARISON.search(fragment.text):
                self._add_condition(last, fragment)
            elif last and last.condition and mentions_derivative(last.left):
                last = self._add_other_case(last, fragment)
            elif fragment is fragments[-1] and (opens_row or fragment.lead.endswith(":")):
                self.found.append(fragment)
                if mentions_derivative(fragment.text) or row.displayed:
                    self.open, touched = fragment, True
            else:
                loose = fragment
        if any(piece.text.strip() for piece in row.pieces):
            self.adjacent = touched
        if loose and fragments and _LEADS_TO_LEFT.search(loose.lead):
            self.dangling = loose

    def _continues(self, fragment: Fragment, adjacent: bool, row: Row) -> bool:
        """Whether the fragment is the open chain's next link, or the rest of a long side."""
        assert self.open
        opening, ending = opens_with(fragment.text), ends_with(self.open.text)
        if opening == "relation" or not adjacent:
            return opening == "relation"
        if opening or ending == "operator":
            return True
        if fragment.has_relation:
            return depth(fragment.left) < 0
        unclosed = depth(fragment.text) < 0 or depth(self.open.text) > 0
        return self.open.has_relation and (bool(ending) or row.continues or unclosed)

    def _add_condition(self, chain: Fragment | None, condition: Fragment) -> None:
        if chain and _PROVIDED.search(condition.lead):
            chain.condition = condition.text
        elif _ASSUMED.search(condition.lead):
            condition.condition = condition.text
            self.found.append(condition)

    def _add_other_case(self, chain: Fragment, value: Fragment) -> Fragment:
        """The 0 of "dy/dx = 1 if x > 0, and 0 otherwise" is a claim of its own."""
        text = f"{' '.join(chain.left.split())} = {value.text}"
        self.found.append(Fragment(text, value.line, condition=f"({chain.condition}) == 0"))
        return self.found[-1]


def _completes(left: Fragment, right: Fragment) -> bool:
    """Whether these are the two halves of "dy/dx is 2x", or of a wrapped "dy/dx = 2x"."""
    if not right.lead and opens_with(right.text) == "relation":
        return True
    starts_anew = right.has_relation and (mentions_derivative(right.left) or right.lead == ":")
    return bool(_IS.fullmatch(right.lead)) and mentions_derivative(left.text) and not starts_anew


def _statements(chain: Fragment) -> Iterator[Statement]:
    """The chain, and after it the settings that it holds, such as the x = 2 of dy/dx|_{x=2}."""
    settings: list[str] = []

    def lifted(match: re.Match[str]) -> str:
        inside = match["bare"] or match["bracketed"] or match["braced"][1:-1]
        settings.extend(re.split(r"(?<!\\),", inside))
        return "\n" * match[0].count("\n")

    text = _EVALUATED_AT.sub(lifted, chain.text)
    if (tuples := _TUPLES.fullmatch(text)) and tuples[1].count(",") == tuples[2].count(","):
        settings += map("=".join, zip(tuples[1].split(","), tuples[2].split(","), strict=True))
    elif text.strip():
        condition = " ".join(chain.condition.split())
        yield Statement(tuple(_sides(text, chain.line)), condition, chain.commented)
    for setting in settings:
        yield Statement(tuple(_sides(" ".join(setting.split()), chain.line)), "", chain.commented)


def _sides(text: str, line: int) -> Iterator[Side]:
    relations = [mark for mark in STRUCTURE.finditer(text) if mark["relation"]]
    line += text.count("\n", 0, len(text) - len(text.lstrip()))
    start, relation = len(text) - len(text.lstrip()), "="
    for mark in [*relations, None]:
        source = text[start : mark.start() if mark else None]
        formula = re.sub(rf"{SPACE}+", " ", source).strip()
        if cut_short := re.fullmatch(r"(-?\d*\.\d+) ?(?:\.\.\.|…|\\l?dots)", formula):
            formula, relation = cut_short[1], "≈"
        # Some write = on both sides of a line break.
        if formula or mark is None or mark is relations[0]:
            yield Side(formula, line, relation)
        if mark:
            line += source.count("\n")
            start, relation = mark.end(), "≈" if mark["about"] else "+=" if "+" in mark[0] else "="
