"""Predict any annotation of utterances or words with the window model, and explain the result."""
