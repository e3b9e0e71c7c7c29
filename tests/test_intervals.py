"""The one interval: against Student's t, and against made-up corpora whose truth is known."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import ttest_rel

from benchmarks import intervals
from sociolect.results.evidence import interval_warnings
from sociolect.statistics.intervals import bootstrap, difference, effective_number


def mean_of(values, copies):
    return {"mean": copies @ values / copies.sum(axis=1)}


@pytest.mark.parametrize("conversations", [5, 12, 40])
def test_for_a_mean_of_equal_conversations_it_is_the_paired_t_test(conversations):
    ours, theirs = np.random.default_rng(conversations).normal([[0.4], [0]], 1, (2, conversations))
    scorer = difference(partial(mean_of, ours), partial(mean_of, theirs))
    found = bootstrap(scorer, np.ones(conversations), resamples=4000)["mean"]
    exact = ttest_rel(ours, theirs)
    assert found.p == pytest.approx(exact.pvalue, abs=0.02)
    low, high = exact.confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_conversations_that_one_outweighs_get_a_warning_and_no_interval():
    sizes = np.array([200, *[10] * 11])
    assert effective_number(sizes) == pytest.approx(310**2 / 41_100)
    found = bootstrap(partial(mean_of, np.arange(12.0)), sizes)["mean"]
    assert found.value == 5.5 and np.isnan(found[1:]).all()
    assert "12 conversations, but so unequally" in interval_warnings(sizes, "test")[0]


def test_a_shares_interval_stays_inside_its_bounds_and_a_perfect_one_has_none():
    high = bootstrap(partial(mean_of, np.array([1, 1, 1, 1, 0.8])), np.ones(5), shares=True)["mean"]
    assert 0 < high.low < high.value == 0.96 < high.high < 1
    assert np.isnan(bootstrap(partial(mean_of, np.ones(9)), np.ones(9), shares=True)["mean"].low)


@pytest.mark.parametrize(("conversations", "spread"), [(5, 0), (12, 1)])
def test_a_switch_models_intervals_cover_the_truth(monkeypatch, conversations, spread):
    """The benchmark has every kind of interval, in enough corpora for narrower bounds."""
    # The truth's own error is then under a tenth of that of 12 conversations.
    monkeypatch.setattr(intervals, "_POPULATION", 1500)
    found = intervals.coverage(intervals.switch_intervals, conversations, spread, corpora=120)
    assert len(found) == 8
    assert 0.92 <= np.mean([covered for covered, _ in found.values()]) <= 0.985
