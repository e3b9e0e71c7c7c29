"""Fit a model, score it, compare it and export it. These call Lightning."""
