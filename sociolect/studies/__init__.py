"""Grids of runs, and the statistics that compare them."""
