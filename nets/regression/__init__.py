"""Regression with uncertainty: our default recipe, the course's, and the verdicts on both."""
