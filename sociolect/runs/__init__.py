"""Recipes, and the things that a fit stores: its folder, its checkpoints and its exports."""
