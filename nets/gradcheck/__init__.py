"""Testing a hand-written gradient, and finding the cause when it is wrong."""
