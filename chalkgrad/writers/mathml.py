"""LaTeX maths as MathML, which browsers typeset without a script or a network."""

import html
import re
from functools import lru_cache
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

# Not in x^23 or \frac12, where one digit is an argument by itself.
NUMBER = re.compile(r"(?<![\w^])(?<![_^] )(?<!frac )([0-9]+)")
MARK = "90817263"  # Stands on each side of a number's place in the list.
THIN = "0.167em"
TALL = {"mfrac", "mtable", "∑", "∏", "∫"}


def tree(tex: str) -> Element:
    root: Element = convert_to_element(tex)
    for element in root.iter():
        # The converter leaves entities and LaTeX's escapes in the text.
        element.text = re.sub(r"\\([&%$#_{}])", r"\1", html.unescape(element.text or ""))
    return root


def is_function(element: Element) -> bool:
    """Whether this is a name such as exp or ReLU, perhaps with a power or an index."""
    if element.tag in ("msub", "msup", "msubsup"):
        return is_function(element[0])
    text = element.text or ""
    return element.tag in ("mi", "mo") and len(text) > 1 and text.isalpha()


def mathml(tex: str, display: bool = False) -> str:
    """Converting is slow, so formulas that differ only in their numbers share one conversion."""
    parts = NUMBER.split(tex)
    return _template(tuple(parts[::2]), display).format(*parts[1::2])


@lru_cache(maxsize=16384)
def _template(between: tuple[str, ...], display: bool) -> str:
    marked = between[0] + "".join(f"{MARK}{k}{MARK}{part}" for k, part in enumerate(between[1:]))
    markup = _converted(marked, display).replace("{", "{{").replace("}", "}}")
    return re.sub(rf"{MARK}(\d+?){MARK}", r"{\1}", markup)


def _converted(tex: str, display: bool) -> str:
    root = tree(tex)
    root.attrib = {"displaystyle": "true"} if display else {}
    for element in list(root.iter()):
        if element.tag == "mrow":
            _space_functions(element)
            _fix_brackets(element)
            _mark_signs(element)
        elif element.tag == "mover" and element[1].text in ("¯", "˙", "^", "~", "¨"):
            element.set("accent", "true")
        elif element.tag == "mo" and element.text in ("∂", "∇", "/", "⊤", "(", ")"):
            element.attrib.update(lspace="0", rspace="0")
        elif element.tag == "mi" and "Α" <= (element.text or "") <= "Ω":
            element.set("mathvariant", "normal")  # Greek capitals are upright.
    return tostring(root, encoding="unicode", short_empty_elements=False)


def _space_functions(row: Element) -> None:
    """Browsers would set `2 \\sin x` as 2sinx: add the thin spaces that TeX adds."""
    spaced: list[Element] = []
    for child in row:
        if spaced and _needs_space(spaced[-1], child):
            spaced.append(Element("mspace", width=THIN))
        spaced.append(child)
    row[:] = spaced
    for child in spaced:
        if child.tag == "mo" and is_function(child):
            child.tag = "mi"


def _fix_brackets(row: Element) -> None:
    """Browsers pad a bracket that may stretch, even around something as small as x."""
    brackets = [child for child in row if child.get("fence") and not child.get("minsize")]
    if brackets and not any(part.tag in TALL or part.text in TALL for part in row.iter()):
        for bracket in brackets:
            bracket.set("stretchy", "false")


def _mark_signs(row: Element) -> None:
    """The minus of (−x) is a sign, and takes less space than that of a difference."""
    for before, child in pairwise(row):
        if child.text == "−" and before.text in ("(", "[", ",", "=", "<", ">", "≤", "≥", "≈"):
            child.set("form", "prefix")


def _needs_space(before: Element, after: Element) -> bool:
    if is_function(before):
        return not "".join(after.itertext()).startswith(("(", "["))
    return is_function(after) and (before.tag != "mo" or before.text in (")", "]"))
