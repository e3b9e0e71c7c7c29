"""Provide what code-switch and label models share: inputs, encoders, explanations and scores."""
