"""exercise9, part 3: 20,000 epochs of Adam in float32 on 670 rows, scoring 330 more each epoch.

Every contender starts from the same weights, and returns the two loss curves.
"""

import numpy as np

from nets.network import Network

EPOCHS, ROWS = 20_000, 670
RATES = {1: 0.01, 2: 0.001}  # By the number of outputs: (b) has one, and (d) two.


def problem(outputs):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (1000, 1)).astype(np.float32)
    y = (np.sin(2 * x[:, 0]) + (0.4 + 0.15 * x[:, 0]) * rng.normal(size=1000)).astype(np.float32)
    network = Network.initial((1, 32, 64, outputs), rng, dtype=np.float32)
    return network, (x[:ROWS], y[:ROWS]), (x[ROWS:], y[ROWS:])


def mean_loss(output, y, exp):
    square = (y - output[:, 0]) ** 2
    if output.shape[1] == 1:
        return square.mean()
    return 0.5 * (output[:, 1] + square * exp(-output[:, 1])).mean()


def chalkgrad():
    from nets.losses import GaussianNLL
    from nets.training import Recipe, train

    network, seen, unseen = problem(2)
    run = train(network, GaussianNLL(), *seen, Recipe("adam", RATES[2], EPOCHS), held_out=unseen)
    return run.train_loss, run.held_out_loss


def torch_loop(outputs=2):
    import torch

    # One thread, the fused optimiser and no denormal numbers are its fastest settings here.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network, seen, unseen = problem(outputs)
    x, y, x_unseen, y_unseen = map(torch.from_numpy, (*seen, *unseen))
    model = network.to_torch()
    optimiser = torch.optim.Adam(model.parameters(), RATES[outputs], fused=True)
    curves = [], []
    for _ in range(EPOCHS):
        with torch.no_grad():
            curves[1].append(mean_loss(model(x_unseen), y_unseen, torch.exp).item())
        optimiser.zero_grad()
        loss = mean_loss(model(x), y, torch.exp)
        loss.backward()
        optimiser.step()
        curves[0].append(loss.item())
    return curves


def torch_loop_mse():
    return torch_loop(1)


def jax_scan():
    import jax
    import jax.numpy as jnp

    network, seen, unseen = problem(2)

    def loss(p, x, y):
        for k in (1, 2):
            x = jax.nn.relu(x @ p[f"W{k}"].T + p[f"b{k}"])
        return mean_loss(x @ p["W3"].T + p["b3"], y, jnp.exp)

    def epoch(state, t):
        p, m, v = state
        value, g = jax.value_and_grad(loss)(p, *seen)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)

        def step(p, m, v):
            return p - RATES[2] * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8)

        return (jax.tree.map(step, p, m, v), m, v), (value, loss(p, *unseen))

    zeros = jax.tree.map(jnp.zeros_like, network.parameters)
    run = jax.jit(lambda p: jax.lax.scan(epoch, (p, zeros, zeros), jnp.arange(1.0, EPOCHS + 1)))
    return [np.asarray(curve) for curve in run(network.parameters)[1]]


def digest(curves):
    """Round-off makes the runs drift apart, so late epochs are compared by their median."""
    seen, unseen = curves
    losses = [seen[0], unseen[0], seen[100], unseen[100], np.median(seen[-2000:])]
    return np.exp(losses).tolist()  # A loss may be near 0, where a ratio would mean nothing.
