"""Compiles random derivations with pdflatex, and counts the lines that run off the page.

python benchmarks/typeset_derivations.py [--count 100] [--seed 0]
"""

import argparse
import random
import re

import chalkgrad
from calc.functions import FUNCTIONS
from chalkgrad.writers.pdf import typeset

NAMES = ["x", "y", "w_1", "theta", "μ", "learning_rate", "W_out", "h_{t-1}", "Omega2", "x_bar"]
NUMBERS = ["2", "3", "0.5", "1", "pi", "1e-3", "12.75", "7"]
PATTERNS = ["{} + {}", "{} - {}", "({})*({})", "({})/({})", "({})^2", "-({})", "{} + {} + {}"]
RARE = ["({})^({})", "where({} > 0, {}, {})", "({} < {})", "({})^(-3/2)"]
COMMON = ["exp", "sin", "cos", "tanh", "log", "sqrt", "sigmoid", "relu", "abs", "softplus"]


def random_formula(draw, operands, operations):
    """Each operation works on the newest part and on any earlier ones, so parts are shared."""
    parts = draw.sample(operands, len(operands))
    for _ in range(operations):
        function = FUNCTIONS[draw.choice(COMMON if draw.random() < 0.7 else list(FUNCTIONS))]
        slots = ["1", "{}"] if function.has_order else ["{}"] * len(function.parameters)
        call = f"{function.name}({', '.join(slots)})"
        pattern = draw.choices([call, draw.choice(PATTERNS), draw.choice(RARE)], [8, 10, 1])[0]
        args = [parts[-1], *draw.choices(parts + NUMBERS[:3] + [draw.choice(NUMBERS)], k=2)]
        parts.append(pattern.format(*args))
    return parts[-1]


def random_request(draw):
    """A formula or a program, and options for `derive`."""
    variables = draw.sample(NAMES, draw.randint(1, 3))
    if draw.random() < 0.6:
        text = random_formula(draw, variables, draw.randint(2, 12))
    else:
        lines = []
        for number in range(1, draw.randint(3, 9)):
            earlier = variables + [f"z{n}" for n in range(1, number)]
            lines.append(f"z{number} = {random_formula(draw, earlier, draw.randint(1, 5))}")
        text = "\n".join(lines)
    options = {"notation": draw.choice(["fractions", "dots"]), "order": draw.choice([1, 1, 1, 2])}
    if draw.random() < 0.6:
        options["at"] = {name: draw.choice(NUMBERS) for name in variables}
    return text, options


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    draw, done, failed, worst = random.Random(arguments.seed), 0, 0, 0.0
    while done < arguments.count:
        text, options = random_request(draw)
        try:
            report = chalkgrad.derive(text, **options)
        except chalkgrad.InputError:  # The point is outside the domain.
            continue
        _, log = typeset(report.render("latex"), {})
        excess = max(map(float, re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)), default=0.0)
        done, failed, worst = done + 1, failed + (excess > 5), max(worst, excess)
        if excess > 5:
            print(f"{excess:.1f} pt over: {text!r}, {options}", flush=True)
    print(f"{done} compiled; {failed} with a line over by more than 5 pt; the worst {worst:.1f} pt")
    raise SystemExit(failed > 0)


if __name__ == "__main__":
    main()
