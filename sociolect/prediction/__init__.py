"""Provide what switch and label models share: prompts, windows, encoders, LIL and scores."""
