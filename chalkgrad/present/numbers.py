"""Measured numbers, written the same way in every report."""

import math

from chalkgrad.document import Math


def number(value: float, digits: int = 4) -> Math:
    """`value` to that many significant digits, with a power of ten only where it needs one."""
    if math.isnan(value):
        return Math(r"\text{not a number}", "not a number")
    if math.isinf(value):
        return Math(r"\infty", "inf") if value > 0 else Math(r"-\infty", "-inf")
    text = f"{value:.{digits}g}"
    mantissa, _, power = text.partition("e")
    if power and 0 < int(power) < 7:
        text, power = f"{float(text):.0f}", ""
    if not power:
        return Math(text, text)
    factor = "" if mantissa == "1" else rf"{mantissa} \times "
    return Math(f"{factor}10^{{{int(power)}}}", f"{mantissa}e{int(power)}")


def percent(fraction: float, decimals: int = 1) -> str:
    return f"{fraction:.{decimals}%}".replace("-", "−")


def json_number(value: float) -> float | None:
    """Strict JSON has no NaN or infinity: those become null."""
    return float(value) if math.isfinite(value) else None
