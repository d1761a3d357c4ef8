"""A model answer to the lab's part 1. Put a student's file in its place."""

import numpy as np


class Linear:
    def __init__(self, W, b):
        self.W, self.b = W, b

    def forward(self, x):
        self.x = x
        return x @ self.W.T + self.b

    def backward(self, z_bar):
        self.W_bar, self.b_bar = z_bar.T @ self.x, z_bar.sum(axis=0)
        return z_bar @ self.W


class ReLU:
    def forward(self, z):
        self.active = z > 0
        return np.maximum(z, 0)

    def backward(self, h_bar):
        return h_bar * self.active


class LogisticNLL:
    def forward(self, a, y):
        self.a, self.y = a, y[:, None]
        return np.logaddexp(0, (1 - 2 * self.y) * a).mean()

    def backward(self):
        sigmoid = np.exp(-np.logaddexp(0, -self.a))
        return (sigmoid - self.y) / len(self.a)


def loss_and_gradients(params, x, y):
    first, second = Linear(params["W1"], params["b1"]), Linear(params["W2"], params["b2"])
    relu, nll = ReLU(), LogisticNLL()
    loss = nll.forward(second.forward(relu.forward(first.forward(x))), y)
    first.backward(relu.backward(second.backward(nll.backward())))
    return loss, {"W1": first.W_bar, "b1": first.b_bar, "W2": second.W_bar, "b2": second.b_bar}
