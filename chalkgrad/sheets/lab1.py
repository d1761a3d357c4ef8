"""The questions of lab1."""

from chalkgrad.document import prose
from chalkgrad.sheets.sheet import Part, Sheet

BACKPROP = Part(
    "1",
    "1. Modular backpropagation",
    prose(
        r"Points $x \in \mathbb{R}^2$ come from a known Gaussian mixture, with labels "
        r"$y \in \{0, 1\}$. Model them by $p(y = 1 \mid x) = "
        r"S(W_2 \operatorname{ReLU}(W_1 x + b_1) + b_2)$, where $S$ is the sigmoid. Write the "
        "network and its mean negative log-likelihood as NumPy modules that work on a whole batch, "
        "and test each parameter's gradient against central differences in a random direction."
    ),
    [
        Part(
            "1.matrix",
            "The backward pass in matrix form",
            "Derive the gradient of every parameter as a matrix expression, with its shape.",
        )
    ],
)

TRAINING = Part(
    "2",
    "2. Training",
    "Train networks of 5, 10, 100 and 500 hidden units on 200 points, by 100 epochs of gradient "
    "descent at a rate of 0.1. Check that the loss falls, and plot each boundary against the Bayes "
    "one. By Hoeffding's inequality, find a test size at which the error rate is off by more than "
    "1% with probability at most 0.01. Report the training error, the test error and their gap.",
)

DOUBLE_DESCENT = Part(
    "3",
    "3. Double descent",
    prose(
        "Draw the first layer at random and keep it fixed. Fit the second to 40 points with labels "
        r"$\pm 1$ by least squares, with a ridge of $\lambda = 10^{-5}$. For widths from 1 to 100, "
        "plot the mean squared error and the error rate on training and test points, averaged over "
        "100 draws of the first layer. Where does the test error peak, and why there?"
    ),
)

SHEET = Sheet(
    "Lab 1: Backpropagation and overfitting",
    "After the lab of the same name.",
    [BACKPROP, TRAINING, DOUBLE_DESCENT],
)
