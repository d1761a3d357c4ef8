"""The questions of exercise9."""

from chalkgrad.document import prose
from chalkgrad.sheets.sheet import Part, Sheet

MODES = Part(
    "1",
    "1. Forward and reverse mode",
    prose(
        r"Take $y = \exp(\exp(x) + \exp(x)^2) + \sin(\exp(x) + \exp(x)^2)$. Split it into "
        r"intermediate results $f_1, \ldots, f_5$ of one operation each, and draw their graph."
    ),
    [
        Part(
            "1a",
            "(a) Forward mode",
            prose(
                r"Find $\partial f_1/\partial x$ to $\partial f_5/\partial x$ in that order, and "
                r"then $\partial y/\partial x$. Build each on those before it."
            ),
        ),
        Part(
            "1b",
            "(b) Reverse mode",
            prose(
                r"Find $\partial y/\partial f_5$ down to $\partial y/\partial f_1$ in that order, "
                r"and then $\partial y/\partial x$. Build each on those before it."
            ),
        ),
    ],
)

MOMENT = Part(
    "2",
    "2. The second moment of a ReLU",
    prose(
        r"Let $X$ be symmetric about $0$ with variance $\sigma^2$, and let "
        r"$B = \operatorname{ReLU}(X)$. Prove that $\mathbb{E}[B^2] = \sigma^2/2$. "
        "Can either premise be dropped?"
    ),
)

REGRESSION = Part(
    "3",
    "3. Heteroskedastic regression",
    prose("A table holds pairs $(x, y)$. We predict $y$ from $x$, and also how far off we may be."),
    [
        Part(
            "3.0",
            "(0) The split",
            "Hold out a random 33% of the rows for testing, and train on the others.",
        ),
        Part(
            "3a",
            "(a) Constant variance and the mean squared error",
            prose(
                r"Suppose that $y$ is normal with mean $\mu(x)$ and the same variance for all $x$. "
                "Why does maximising the likelihood come to minimising the mean squared error?"
            ),
        ),
        Part(
            "3b",
            "(b) A network for the mean",
            prose(
                r"Train a ReLU network of widths $1 \to 32 \to 64 \to 1$ on that loss. Plot its "
                "predictions over the test rows, and its learning curves. Does it underfit or "
                "overfit?"
            ),
        ),
        Part(
            "3c",
            "(c) A variance that depends on the input",
            prose("Now let the variance be a function $v(x)$. Derive the loss."),
        ),
        Part(
            "3d",
            "(d) A network for the mean and the variance",
            "Give the network a second output for the variance, and train it on the new loss. Plot "
            "its mean and spread over the test rows. Does it underfit or overfit?",
        ),
    ],
)

SHEET = Sheet(
    "Exercise 9: Derivatives, moments and regression",
    "After T. Bereau, Computational Statistics and Data Analysis, and S. Prince, Understanding "
    "Deep Learning, problems 7.12 to 7.14.",
    [MODES, MOMENT, REGRESSION],
)
