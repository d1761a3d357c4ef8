"""Checked proofs: moments of activations, losses from likelihoods, sample-size bounds."""
