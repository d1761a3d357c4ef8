"""Formulas, their graphs, and derivatives step by step."""
