"""`fit`'s defaults on made-up data, scored on 20,000 fresh rows.

    python benchmarks/fit_truth.py [--seeds 3]

First against the true model, on 1,000 training rows; then against ordinary least squares, on
tables that are awkward in some way. Each line gives the mean over seeds, and the worst.
"""

import argparse

import numpy as np

import chalkgrad

FRESH = 20_000

# The number of inputs (uniform in ±1), the mean, and the standard deviation.
SHAPES = {
    "line, constant noise": (1, lambda x: 2 * x[0], lambda x: 0.5),
    "line, fan": (1, lambda x: 2 * x[0], lambda x: 0.05 + 0.5 * (x[0] + 1)),
    "sine, constant noise": (1, lambda x: np.sin(6 * x[0]), lambda x: 0.2),
    "growing sine, fan": (1, lambda x: 2 * x[0] * np.sin(4 * x[0]), lambda x: 0.4 + 0.3 * x[0]),
    "fast sine, waves": (1, lambda x: np.sin(12 * x[0]), lambda x: 0.2 - 0.15 * np.cos(6 * x[0])),
    "cubic, bump": (1, lambda x: 4 * x[0] ** 3, lambda x: 0.1 + np.exp(-20 * x[0] ** 2)),
    "kink, funnel": (1, lambda x: np.abs(x[0]), lambda x: 0.02 + 0.5 * np.abs(x[0])),
    "step, step": (1, lambda x: 1.0 * (x[0] > 0), lambda x: 0.1 + 0.3 * (x[0] > 0.5)),
    "sawtooth": (1, lambda x: 2 * x[0] % 1, lambda x: 0.15),
    "3,000-fold growth": (1, lambda x: np.exp(4 * x[0]), lambda x: 0.1 * np.exp(4 * x[0])),
    "2 inputs": (2, lambda x: np.sin(3 * x[0]) * np.cos(2 * x[1]), lambda x: 0.2 + 0.1 * x[0]),
    "5 inputs": (5, lambda x: np.sin(3 * x[0]) + x[1] * x[2], lambda x: 0.3 * np.exp(x[3])),
    "15 inputs, 2 matter": (15, lambda x: 3 * x[0] * x[1], lambda x: 0.5),
}


def normal(rng, shape):
    return rng.standard_normal(shape)


def skewed(rng, shape):
    return rng.lognormal(0, 1.5, shape)


def outliers(rng, shape):
    return normal(rng, shape) * np.where(rng.random(shape) < 0.02, 20, 1)


def rare(rng, shape):
    return 1.0 * (rng.random(shape) < 0.02)


# Rows, inputs, how they are drawn, how the noise e is drawn, and the target.
AWKWARD = {
    "12 rows": (12, 1, normal, normal, lambda x, e: x[0] + e),
    "30 rows, 3 inputs": (30, 3, normal, normal, lambda x, e: x[0] - x[1] + e),
    "50 rows, a curve": (50, 1, normal, normal, lambda x, e: np.sin(2 * x[0]) + 0.2 * e),
    "pure noise": (100, 5, normal, normal, lambda x, e: e),
    "nearly exact line": (200, 3, normal, normal, lambda x, e: x.sum(0) + 1e-6 * e),
    "60 inputs, linear": (200, 60, normal, normal, lambda x, e: x.sum(0) + e),
    "60 inputs, 2 matter": (500, 60, normal, normal, lambda x, e: x[0] ** 2 + x[1] + 0.5 * e),
    "rare flags": (200, 20, rare, normal, lambda x, e: 3 * x[0] + e),
    "skewed input": (300, 1, skewed, normal, lambda x, e: np.log(x[0]) + 0.3 * e),
    "skewed, linear fan": (300, 2, skewed, normal, lambda x, e: x[0] * (1 + 0.3 * e) + x[1]),
    "skewed noise": (300, 2, normal, skewed, lambda x, e: x[0] + e),
    "outlying inputs": (300, 3, outliers, normal, lambda x, e: np.tanh(x[0]) + x[1] + 0.3 * e),
    "outlying targets": (300, 1, normal, outliers, lambda x, e: np.sin(2 * x[0]) + 0.3 * e),
    "half are zero": (300, 2, normal, normal, lambda x, e: np.maximum(x[0] + 0.3 * e, 0)),
}


def fitted(x, y, rows):
    return chalkgrad.fit((x.T[:rows], y[:rows]), test=(x.T[rows:], y[rows:])).data()["test"]


def nll(errors, sd):
    return np.mean(np.log(sd) + 0.5 * (errors / sd) ** 2) + 0.5 * np.log(2 * np.pi)


def against_truth(rng, inputs, mean, sd):
    x = rng.uniform(-1, 1, (inputs, 1000 + FRESH))
    errors = sd(x) * normal(rng, x.shape[1])
    scores = fitted(x, mean(x) + errors, 1000)
    return scores["nll"] - nll(errors[1000:], sd(x[:, 1000:])), scores["coverage95"]


def against_least_squares(rng, rows, inputs, draw_x, draw_noise, target):
    x = draw_x(rng, (inputs, rows + FRESH))
    y = target(x, draw_noise(rng, rows + FRESH))
    design = np.column_stack([x.T, np.ones(len(y))])
    errors = y - design @ np.linalg.lstsq(design[:rows], y[:rows])[0]
    sd = np.sqrt(np.sum(errors[:rows] ** 2) / (rows - inputs - 1))
    scores = fitted(x, y, rows)
    return scores["nll"] - nll(errors[rows:], sd), scores["coverage95"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    for trial, cases in (against_truth, SHAPES), (against_least_squares, AWKWARD):
        print(f"\nExcess NLL {trial.__name__.replace('_', ' ')}")
        for name, case in cases.items():
            excess, held = np.array([trial(np.random.default_rng(s), *case) for s in seeds]).T
            print(
                f"{name:22} mean {excess.mean():6.3f}   worst {excess.max():6.3f}   "
                f"coverage {held.min():.1%} to {held.max():.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
