"""The one interval: against Student's t, and against made-up corpora whose truth is known."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import ttest_rel

from benchmarks import intervals
from sociolect.results.evidence import interval_warnings
from sociolect.statistics.intervals import bootstrap, difference_scorer, effective_sample_size


def weighted_mean(values, counts):
    return {"mean": counts @ values / counts.sum(axis=1)}


@pytest.mark.parametrize("conversations", [5, 12, 40])
def test_for_a_mean_of_equal_conversations_it_is_the_paired_t_test(conversations):
    first, second = np.random.default_rng(conversations).normal([[0.4], [0]], 1, (2, conversations))
    scorer = difference_scorer(partial(weighted_mean, first), partial(weighted_mean, second))
    estimate = bootstrap(scorer, np.ones(conversations), resamples=4000)["mean"]
    exact = ttest_rel(first, second)
    assert estimate.p == pytest.approx(exact.pvalue, abs=0.02)
    low, high = exact.confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_conversations_that_one_outweighs_get_a_warning_and_no_interval():
    sizes = np.array([200, *[10] * 11])
    assert effective_sample_size(sizes) == pytest.approx(310**2 / 41_100)
    estimate = bootstrap(partial(weighted_mean, np.arange(12.0)), sizes)["mean"]
    assert estimate.value == 5.5 and np.isnan(estimate[1:]).all()
    assert "12 conversations, but so unequally" in interval_warnings(sizes, "test")[0]


def test_a_shares_interval_stays_inside_its_bounds_and_a_perfect_one_has_none():
    high = bootstrap(partial(weighted_mean, np.array([1, 1, 1, 1, 0.8])), np.ones(5), shares=True)[
        "mean"
    ]
    assert 0 < high.low < high.value == 0.96 < high.high < 1
    assert np.isnan(
        bootstrap(partial(weighted_mean, np.ones(9)), np.ones(9), shares=True)["mean"].low
    )


@pytest.mark.parametrize(("conversations", "size_deviation"), [(5, 0), (12, 1)])
def test_a_switch_models_intervals_cover_the_truth(monkeypatch, conversations, size_deviation):
    """The benchmark has every kind of interval, in enough corpora for narrower bounds."""
    # The truth's own error is then under a tenth of that of 12 conversations.
    monkeypatch.setattr(intervals, "_POPULATION_SIZE", 1500)
    coverages = intervals.coverage(
        intervals.switch_intervals, conversations, size_deviation, corpora=120
    )
    assert len(coverages) == 8
    assert 0.92 <= np.mean([coverage.share_covering for coverage in coverages.values()]) <= 0.985
