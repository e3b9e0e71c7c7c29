"""Generators that answer a post in a style, and the scores of their replies."""
