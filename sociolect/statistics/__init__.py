"""Confidence intervals, hypothesis tests and mixed-effects regressions. None needs torch."""

SIGNIFICANCE_LEVEL = 0.05  # the significance level of every test
MIN_CLUSTERS_FOR_INTERVAL = 5  # the minimum number of clusters (conversations or people)
MIN_PEOPLE_FOR_FINDING = 10  # the minimum number of people for a finding about a group


class NoFitError(Exception):
    """Raised when a regression can't be fitted. Its message follows "There is no model of …:"."""
