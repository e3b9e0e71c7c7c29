"""Run a grid of recipes and seeds, and compare the runs statistically."""
