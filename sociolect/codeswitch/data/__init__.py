"""Prepare tagged conversations for any switch model: labels, splits and features."""
