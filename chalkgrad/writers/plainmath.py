"""LaTeX maths as one line of Unicode text, for the terminal."""

import re
import unicodedata
from xml.etree.ElementTree import Element

from chalkgrad.writers.mathml import is_function, tree

SPACED = set("=≈≤≥<>≠∼∝∈→←⇒⟹⟺⇔↦≡+−±×·⋅⊙∣")
ACCENTS = {"¯": "\u0304", "―": "\u0304", "˙": "\u0307", "¨": "\u0308", "^": "\u0302", "~": "\u0303"}
RAISED = {"2": "²", "3": "³", "⊤": "ᵀ", "T": "ᵀ", "′": "′", "″": "″"}
# A number, or one name with its index and power: these need no brackets in a fraction.
SIMPLE = re.compile(r"[\d.]+|∂?[^\W\d][\u0300-\u036f]?(_\w+|[₀-₉]*)[²³]?|∞")


def plain_math(tex: str) -> str:
    text = re.sub(r"\s+", " ", _text(tree(tex)))
    return re.sub(r"(?<=[(\[⟨]) | (?=[)\]⟩,])", "", text).strip()


def _text(element: Element) -> str:
    # Rows are left to `_row`: converting their children here too would double the work per level.
    is_row = element.tag in ("math", "mrow", "mstyle", "msqrt", "mtd")
    match element.tag, [] if is_row else [_text(child).strip() for child in element]:
        case "mfrac", [top, bottom] if element.get("linethickness") == "0":
            return f"{top} choose {bottom}"
        case "mfrac", [top, bottom]:
            return f"{_bracket(top)}/{_bracket(bottom)}"
        case "msqrt", _:
            return f"√{_bracket(_row(element))}"
        case "mroot", [base, degree]:
            return f"{_bracket(base)}^(1/{_bracket(degree)})"
        case "mover", [base, accent] if accent in ACCENTS:
            return base[:1] + ACCENTS[accent] + base[1:]
        case "msub" | "munder", [base, index]:
            return base + _index(index)
        case "msup" | "mover", [base, power]:
            return base + _power(power)
        case "msubsup" | "munderover", [base, index, power]:
            return base + _index(index) + _power(power)
        case "mtable", rows:
            return "; ".join(rows) + ("}" if element[0][0].get("columnalign") == "left" else "")
        case "mtr", cells:
            return ", ".join(cells)
    return _row(element) if len(element) else _leaf(element)


def _leaf(element: Element) -> str:
    if element.tag == "mspace":
        return "" if element.get("width", "").startswith(("-", "negative")) else " "
    # Bold and script letters are missing from most terminal fonts.
    return "".join(
        unicodedata.normalize("NFKC", letter) if letter > "\uffff" else letter
        for letter in element.text or ""
    )


def _row(row: Element) -> str:
    parts = [(child, text) for child in row if (text := _text(child))]
    line = ""
    for place, (child, text) in enumerate(parts):
        before = line.rstrip()[-1:]
        after = "".join(text for _, text in parts[place + 1 : place + 3]).lstrip()[:1]
        if text in SPACED:
            is_sign = text in "+−±" and (not before or before in SPACED or before in "([,")
            line += text if is_sign else f" {text} "
        elif text == "," and child.tag == "mo" and len(parts) > 1:
            line += ", "
        elif child.tag == "mfrac" and after and after not in SPACED and after not in ")],.":
            line += f"({text}) "  # Or a/b c would read as a/(b c).
        elif is_function(child) or text[0] in "∑∏∫":
            line += " " * (before.isalnum() or before in ")²") + text + " " * (after not in "([")
        else:
            line += " " * (child.tag == "mfrac" and before not in "−([") + text
            line += " " * (child.tag in ("msub", "msup", "msubsup", "msqrt") and after.isalnum())
    return line


def _bracket(text: str) -> str:
    return text if SIMPLE.fullmatch(text) else f"({text})"


def _index(text: str) -> str:
    if text.isdecimal():
        return text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return f"_{text}" if text.isalnum() else f"_({text.replace(' ', '')})"


def _power(text: str) -> str:
    return RAISED.get(text) or f"^{_bracket(text)}"
