"""Confidence intervals, hypothesis tests and mixed-effects regressions. None needs torch."""

LEVEL = 0.05  # the significance level of every test
FEWEST_FOR_AN_INTERVAL = 5  # the minimum number of clusters (conversations or people)
FEWEST_PEOPLE = 10  # the minimum number of people for a finding about a group


class NoFitError(Exception):
    """Raised when a regression can't be fitted. Its message follows "There is no model of …:"."""
