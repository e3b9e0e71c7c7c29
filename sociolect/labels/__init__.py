"""Predict any annotation of utterances or words from the recent dialogue, and explain it."""
