"""Intervals, tests and regressions, for any job. None of them needs torch."""

LEVEL = 0.05  # of significance, for every test
FEWEST_FOR_AN_INTERVAL = 5  # conversations, or people
FEWEST_PEOPLE = 10  # for a finding about a group


class NoFitError(Exception):
    """Why a model can't be fitted at all."""
