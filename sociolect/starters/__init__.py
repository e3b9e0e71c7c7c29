"""Recipes for a user's own corpus."""
