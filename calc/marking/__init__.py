"""Marking a written derivation, claim by claim."""
