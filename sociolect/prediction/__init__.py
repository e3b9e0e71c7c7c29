"""Provide what switch and label models share: inputs, encoders, phrase relevance and scores."""
