"""Presenters: each turns a result into document blocks."""
