"""Backpropagation in matrix form, for formulas whose inputs have shapes."""
