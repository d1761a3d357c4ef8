"""Time every command and writer on an input of the usual size, and on one ten times as large.

python benchmarks/scaling.py [word from a job's name ...]
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from speed import command, run

FUNCTIONS = ["sin", "cos", "tanh", "atan", "sigmoid", "erf", "gelu"]
GRADIENT = """import numpy as np
rng = np.random.default_rng(0)
x, params = rng.normal(size=(200, 20)), rng.normal(size=(20, {width}))
def loss(W): return np.tanh(x @ W).mean()
def grad(W): return x.T @ (1 - np.tanh(x @ W) ** 2) / (200 * {width})
"""


def saved(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return str(folder / name)


def varied(folder, lines):
    """A program whose lines differ in their functions, numbers and parents."""
    rng, program = random.Random(1), ["f0 = x*y"]
    for k in range(1, lines):
        outer, inner = rng.choices(FUNCTIONS, k=2)
        a, b = (f"f{rng.randrange(k)}" for _ in range(2))
        first = f"{outer}({rng.randint(2, 9)}*f{k - 1}/7)"
        program.append(f"f{k} = {first} + {a}*{inner}({b})/{rng.randint(2, 50)}")
    return (
        "derive",
        "--file",
        saved(folder, "varied.txt", "\n".join(program)),
        "--at",
        "x=0.5,y=0.3",
    )


def wide(folder, inputs):
    formula = " + ".join(f"{FUNCTIONS[k % 7]}(x{k}*x{k // 2})" for k in range(inputs))
    return "derive", "--file", saved(folder, "wide.txt", formula)


def layers(count):
    lines = [f"H{k + 1} = tanh(H{k} @ W{k}.T + b{k})" for k in range(count)]
    shapes = " ".join(f"W{k}=d,d b{k}=d" for k in range(count))
    return "derive", "\n".join([*lines, f"L = mean(H{count})"]), "--shape", f"H0=N,d {shapes}"


def table(folder, rows, columns, classes=False):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + 0.3 * rng.normal(size=rows)
    np.savetxt(folder / "table.csv", np.column_stack([x, y > 0 if classes else y]), "%.6g", ",")
    return str(folder / "table.csv")


def answers(folder, files):
    for k in range(2, files + 2):
        saved(
            folder, f"class/{k}.txt", f"u = x^{k}\ny = u + sin(u)\ndy/dx = {k}x^{k - 1} (1 + cos u)"
        )
    return "check", str(folder / "class")


def atoms(count):
    return "moment", "tanh", "--probabilities", ",".join(f"{k}/7:1/{count}" for k in range(count))


# Each takes a scratch folder and the factor 1 or 10. The name gives the usual size.
JOBS = {
    **{
        f"`derive`, 200 varied lines, as {format}": (
            lambda folder, n, format=format: (*varied(folder, 200 * n), "--format", format)
        )
        for format in ("json", "text", "markdown", "latex", "html")
    },
    "`derive`, 200 inputs": lambda folder, n: wide(folder, 200 * n),
    "`derive --shape`, 5 layers": lambda folder, n: layers(5 * n),
    "`moment`, 20 discrete values": lambda folder, n: atoms(20 * n),
    "`loss categorical`, 2 classes, then its limit of 10": lambda folder, n: (
        "loss",
        "categorical",
        "--classes",
        str(max(2, n)),
    ),
    "`bound`, 10,000 samples": lambda folder, n: (
        "bound",
        "--samples",
        str(10_000 * n),
        "--risk",
        "1%",
    ),
    "`fit`, 1,000 rows": lambda folder, n: ("fit", table(folder, 1000 * n, 4)),
    "`fit`, 10 columns": lambda folder, n: ("fit", table(folder, 1000, 10 * n)),
    "`fit`, 1 hidden layer": lambda folder, n: (
        "fit",
        table(folder, 1000, 4),
        "--hidden",
        ",".join(["32"] * n),
    ),
    "`fit --backend torch`, 1,000 rows": lambda folder, n: (
        "fit",
        table(folder, 1000 * n, 4),
        "--backend",
        "torch",
    ),
    "`classify`, 1,000 rows": lambda folder, n: (
        "classify",
        table(folder, 1000 * n, 4, classes=True),
    ),
    "`double-descent`, 100 trials": lambda folder, n: ("double-descent", "--trials", str(100 * n)),
    "`gradcheck`, 2,000 weights": lambda folder, n: (
        "gradcheck",
        saved(folder, "code.py", GRADIENT.format(width=100 * n)),
    ),
    "`check`, 30 files": lambda folder, n: answers(folder, 30 * n),
    "`exercise`, 10 exercises": lambda folder, n: ("exercise", "--count", str(10 * n)),
}


def main():
    print("| Job, at its usual size | Usual | Ten times that |\n|---|--:|--:|")
    for name, job in JOBS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as folder:
                runs = [run(command(*job(Path(folder), n))) for n in (1, 10)]
            # A child's peak memory counts from its parent's, which hides that of the small runs.
            cells = [f"{runs[0][0]:.1f} s", f"{runs[1][0]:.1f} s, {runs[1][1]:.0f} MB"]
            print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
