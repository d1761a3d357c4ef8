"""Neural networks in NumPy and torch, their training, and experiments on them."""
