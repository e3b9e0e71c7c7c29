"""Gradient-boosted trees on the history of a conversation."""
