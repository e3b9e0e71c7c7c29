"""Analyse how replies vary with the speaker and the listener, and save that as a style kit."""
