"""Predict any annotation with the window model, and say what the predictions rest on."""
