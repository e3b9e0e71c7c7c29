"""Fit, evaluate, compare and export models, by way of a Lightning Trainer."""
