"""Text -> tokens: one token for all spellings of an operator, and brackets that match."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from calc import names
from calc.errors import InputError
from calc.tree import MAX_DEPTH


@dataclass(slots=True)
class Token:
    type: str
    value: Any
    at: int
    end: int


class Misread(Exception):
    """What is wrong at an offset. The reader, which has the text, makes an InputError of it."""

    def __init__(self, at: int, message: str) -> None:
        self.at, self.message = at, message


def error_at(text: str, at: int, message: str) -> InputError:
    """The message, and the line that it is about with a caret under the place."""
    start = text.rfind("\n", 0, at) + 1
    line, column = text[start:].partition("\n")[0].rstrip(), at - start
    place = f"Column {column + 1}"
    if "\n" in text.strip():
        place = f"Line {text.count(chr(10), 0, at) + 1}, {place.lower()}"
    left = max(0, column - 50)
    shown = line[left : left + 74].replace("\t", " ")
    return InputError(f"{place}: {message}\n  {shown}\n  {' ' * (column - left)}^")


_SAME = {
    **dict.fromkeys("−–‐‑", "-"),
    **dict.fromkeys("\u00a0\u2002\u2003\u2009\u200a\u200b\u202f\u2061\u2062\ufeff\r\f", " "),
    **{"∗": "*", "⋅": "·", "∙": "·", "×": "·", "÷": "/", "∕": "/", "⁄": "/", "′": "'", "’": "'"},
    **{"ℎ": "h", "ℯ": "e", "ℒ": "L", "⊤": "ᵀ"},
}

# Each spelling's token type, and its value if that is not the spelling.
_FIXED = {
    spelling: (kind, value or spelling)
    for kind, value, spellings in (
        ("SIGN", "", "+ -"),
        ("TIMES", "", "/ @"),
        ("TIMES", "*", r"* \ast"),
        ("TIMES", "·", r"· \cdot \times"),
        ("TIMES", "/", r"\div"),
        ("TIMES", "odot", r"⊙ ∘ \odot \circ"),
        ("POWER", "", "^ **"),
        ("POSTFIX", "factorial", "!"),
        ("COMPARE", "", "< > == != <= >="),
        ("COMPARE", "<", r"\lt"),
        ("COMPARE", ">", r"\gt"),
        ("COMPARE", "<=", r"≤ \le \leq \leqslant"),
        ("COMPARE", ">=", r"≥ \ge \geq \geqslant"),
        ("COMPARE", "!=", r"≠ \ne \neq"),
        ("EQUALS", "=", r"= := ≔ ← \coloneqq \leftarrow \gets \equiv"),
        ("EQUALS", "≈", r"≈ \approx \simeq"),
        ("_OPEN", "", "( [ {"),
        ("_OPEN", "(", r"\{"),
        ("_CLOSE", "", ") ] }"),
        ("_CLOSE", ")", r"\}"),
        ("_OPEN_BAR", "|", r"\left| \lvert"),
        ("_CLOSE_BAR", "|", r"\right| \rvert"),
        ("BAR", "|", r"| \vert"),
        ("_CASES", "", r"\begin{cases}"),
        ("_END_CASES", "", r"\end{cases}"),
        ("_COMMA", "", ","),
        ("_END", "", ";"),
        ("NEWLINE", "", "\\\\"),
        ("AMPERSAND", "", "&"),
        ("FRACTION", "/", r"\frac \dfrac \tfrac \cfrac"),
        ("FRACTION", "binomial", r"\binom"),
        ("ROOT", "", r"√ \sqrt"),
        ("D", "", r"∂ \partial"),
        ("_IF", "", "if for"),
        ("_ELSE", "", "else otherwise"),
        ("_AND", "", r"and ∧ \land \wedge"),
        ("_OR", "", r"or ∨ \lor \vee"),
        ("NAME", "inf", r"∞ \infty"),
    )
    for spelling in spellings.split()
} | {"\n": ("NEWLINE", "\n")}

_MODULES = r"np|numpy|jnp|jax|torch|math|scipy|special|sympy|sp|tf|nn|linalg|functional|self"
_RAISED = "⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿⁱˣʸᶻᵃᵇᵏᵗ"
_SCANNER = re.compile(
    "[ \t]*(?:"
    + "|".join(
        f"(?P<{kind}>{pattern})"
        for kind, pattern in {
            "NORM": r"(?:\\(?:left|right))?(?:‖|\\\||\\[lr]?Vert)(?:_[12F]|_\{[12F]\}|[₁₂])?",
            "WORD": r"(?<==)[\"'](?:sum|mean)[\"']",
            "FIXED": r"\*\*|[<>=!:]=|[-+*/()=\n]|\\(?:left\||right\||\\|[{}]|(?:begin|end)\{cases\})"
            r"|\\(?:[dtc]?frac|sqrt|partial)(?![A-Za-z])",
            "SKIP": r"#.*|\\[,;:! \n\[\]()]|[$~`]|\\(?:begin|end|label|tag)\{[^{}]*\}"
            r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|nonumber|notag)(?![A-Za-z])"
            r"|(?:from [\w.]+ )?import .*|return\b|\.(?=\s*(?:\Z|\$|\\[\\\]]|\\end)| *\n)"
            rf"|(?:{_MODULES})\.(?=[A-Za-z])|F\.(?=\w+\((?!\)|\w+=))|\Z",
            "INDICATOR": r"(?:\\math(?:bb|bf)\{1\}|\\mathbb\{I\}|1(?=_\{))_?(?=\s*(?:[(\[{]|\\left|\\\{))",
            "NUMBER": r"(?:[0-9]+(?:_[0-9]{3})*(?:\.[0-9]+|\.(?![A-Za-z]))?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
            "TRANSPOSE": r"\^?ᵀ|\^\s*(?:\\top|\\intercal|\{\s*(?:\\top|\\intercal|\\math..\{T\})\s*\})|\.m?T\b",
            "NAME": names.PATTERN,
            "METHOD": r"\.[A-Za-z]\w*",
            "RAISED": f"[{_RAISED}]+",
            "OTHER": ".",
        }.items()
    )
    + ")"
)

_ADVICE = {
    **dict.fromkeys("\"'", "this is not a formula: a formula has no quotes."),
    ":": "this is not a formula. Define a function as S(a) = ..., and a node as f = ....",
    "%": "% is not supported. Write a percentage as a number, and start a comment with #.",
    "_": "a subscript needs a name before it and a word, number or {...} after it.",
    "°": "angles are in radians. Multiply degrees by pi/180.",
}


def normalised(text: str) -> str:
    """The text with fewer ways to say the same thing. Every character keeps its offset."""
    if not text.isascii() or "\r" in text:
        text = text.translate(str.maketrans(_SAME))
        # Word and PDF files have their own italic and full-width letters.
        text = re.sub("[\U0001d400-\U0001d7ff！-～]", lambda m: _plain(m[0]), text)
    comment = r"(?<!\\)%.*" if "\\" in text else r"(?m)^[ \t]*%.*"
    text = re.sub(comment, lambda match: " " * len(match[0]), text)
    if "\\" in text:
        text = re.sub(r"\\(?:mathrm|text|operatorname)\{d\}", lambda m: "d".rjust(len(m[0])), text)
    return re.sub(r"(\^(?:\d|\{[^{}]*\}))(_(?:\w|\{[^{}]*\}))", r"\2\1", text)  # x^2_i is x_i^2.


def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character)[0]


def with_differentials(text: str, is_derivative: Callable[[str, str], bool]) -> str:
    """The text with ∂ for each d of a derivative. dy/dx is one, but dist/depth is a quotient."""
    if not re.search(r"(?:/|\}\s*\{)\s*d", text):
        return text

    def replace(match: re.Match[str]) -> str:
        if not is_derivative(match["of"] or "", match["wrt"]):
            return match[0]
        return f"∂{match['between']}∂{match['rest']}"

    bracket = r"(?:\\left)?\((?:[^()]|\([^()]*\))*\)"
    numerator = rf"(?:\^2|\^\{{2\}}|²)? *(?P<of>{names.PATTERN})?(?:{bracket})?"
    pattern = (
        rf"(?<![A-Za-z_\\])d(?P<between>{numerator}\s*(?:/|\}}\s*\{{)\s*)"
        rf"d(?P<rest> *(?P<wrt>{names.PATTERN}))"
    )
    return re.sub(pattern, replace, text)


def scan(text: str) -> Iterator[Token]:
    """The tokens, each read without regard to its neighbours."""
    for match in _SCANNER.finditer(text):
        kind = match.lastgroup or ""
        value, (at, end) = match[kind], match.span(kind)
        if kind == "NAME" and value.startswith(r"\text"):
            word = names.key(value)
            value = word if word in _FIXED else value
        if value in _FIXED:
            kind, value = _FIXED[value]
            yield Token(kind, value, at, end)
        elif kind in ("NAME", "NUMBER", "METHOD"):
            yield Token(kind, value, at, end)
        elif kind == "NORM":
            yield Token(kind, "‖1" if "1" in value or "₁" in value else "‖", at, end)
        elif kind == "WORD":  # reduction="sum"
            yield Token("NAME", value[1:-1], at, end)
        elif kind == "INDICATOR":
            yield Token("NAME", "indicator", at, end)
        elif kind == "TRANSPOSE":
            yield Token("POSTFIX", "T", at, end)
        elif kind == "RAISED":
            yield from _rescanned("^{" + unicodedata.normalize("NFKC", value) + "}", at, end)
        elif value and value in "½⅓⅔¼¾":
            yield from _rescanned("{" + unicodedata.normalize("NFKC", value) + "}", at, end)
        elif kind != "SKIP":
            raise Misread(at, _ADVICE.get(value, f"{value!r} has no meaning in a formula."))


def _rescanned(text: str, at: int, end: int) -> Iterator[Token]:
    return (Token(token.type, token.value, at, end) for token in scan(normalised(text)))


OPENERS = {
    "_OPEN": "_CLOSE",
    "_OPEN_BAR": "_CLOSE_BAR",
    "_CASES": "_END_CASES",
    "OPEN_NORM": "CLOSE_NORM",
}
_PAIRS = {"(": ")", "[": "]", "{": "}", "|": "|", "‖": "‖", r"\begin{cases}": r"\end{cases}"}
_ENDS_OPERAND = {"NAME", "NUMBER", "POSTFIX", *OPENERS.values()}
_INFIX = {"SIGN", "TIMES", "POWER", "EQUALS", "COMPARE"}
_NOTHING = Token("_END", "", 0, 0)


class Layout:
    """Settles what bars, commas, ampersands and line ends mean, from the brackets around them."""

    def __init__(self, text: str, is_function: Callable[[str], bool]) -> None:
        self.text, self.is_function = text, is_function
        self.tokens = [_NOTHING]
        self.open: list[Token] = []

    def arranged(self) -> list[Token]:
        scanned = list(scan(self.text))
        for token, following in zip(scanned, [*scanned[1:], _NOTHING], strict=False):
            if token.type == "BAR":
                token.type = "_CLOSE_BAR" if self._bar_closes() else "_OPEN_BAR"
            elif token.type == "NORM":
                closes = self.open and self.open[-1].type == "OPEN_NORM"
                token.type = "CLOSE_NORM" if closes else "OPEN_NORM"
            if token.type in OPENERS or token.type in OPENERS.values():
                self._match(token)
            elif self.open and self.open[-1].type == "_CASES":
                token.type = self._in_cases(token, following)
            elif token.type in ("NEWLINE", "AMPERSAND", "_COMMA"):
                token.type = self._separator(token, following)
            if token.type:
                self.tokens.append(token)
        if self.open:
            last = self.open[-1]
            raise Misread(
                last.at, f"unclosed bracket. Close it with {_PAIRS[last.value.rstrip('1')]}."
            )
        return [*self.tokens, Token("_END", "", len(self.text.rstrip()), len(self.text))]

    def _bar_closes(self) -> bool:
        last = self.tokens[-1]
        if last.type not in _ENDS_OPERAND or (last.type == "NAME" and self.is_function(last.value)):
            return False
        return bool(self.open) and self.open[-1].type == "_OPEN_BAR"

    def _match(self, token: Token) -> None:
        if token.type in OPENERS:
            self.open.append(token)
            if len(self.open) > MAX_DEPTH:
                raise Misread(token.at, f"the nesting is deeper than the limit of {MAX_DEPTH}.")
        elif not self.open:
            raise Misread(token.at, "this bracket closes nothing. Remove it, or open one before.")
        elif (wanted := _PAIRS[self.open.pop().value.rstrip("1")]) != token.value.rstrip("1"):
            raise Misread(token.at, f"the open bracket needs {wanted} here.")

    def _in_cases(self, token: Token, following: Token) -> str:
        r"""A row is `value & condition \\`, with or without commas and words such as `if`."""
        if token.type in ("_COMMA", "_IF", "_ELSE") or token.value == "\n":
            return ""
        if token.type == "EQUALS":
            token.value = "=="
        return {"AMPERSAND": "_WHEN", "NEWLINE": "_ROW", "EQUALS": "COMPARE"}.get(
            token.type, token.type
        )

    def _separator(self, token: Token, following: Token) -> str:
        last = self.tokens[-1]
        if token.type == "AMPERSAND":  # NumPy's `and`, or else alignment.
            return "_AND" if self.open and (last.value, following.value) == (")", "(") else ""
        if token.type == "_COMMA":
            if self.open:
                return "" if following.type == "_CLOSE" and last.value != "{" else "_COMMA"
            if re.match(r"\d,\d", self.text[token.at - 1 : token.at + 2]) and last.type == "NUMBER":
                number = f"{last.value}.{following.value}"
                raise Misread(token.at, f"this looks like a decimal comma: write {number}.")
            return "_END"
        continued = _CONTINUATION.match(self.text, token.end)
        return "" if self.open or last.type in _INFIX or continued else "_END"


# A line goes on from the one before if it starts with an operator. A minus sign must be indented.
_CONTINUATION = re.compile(
    r"\n?(?:(?:[ \t&]|\\q?quad)*(?:[+*/=≈·]|\\cdot|\\approx)|(?:[ \t&]|\\q?quad)+-)"
)
