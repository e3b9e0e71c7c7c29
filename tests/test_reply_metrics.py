from itertools import combinations
from math import isnan
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU

from sociolect.generation.metrics import (
    bleu_and_length,
    bleu_counts,
    distinct_ngram_ratio,
    expected_recall,
    pivot_scores,
    style_accuracy,
)
from sociolect.generation.scores import natural_strength

words = st.lists(st.sampled_from(["a", "b", "c", "你好", "?"]), max_size=7)


@given(st.lists(st.tuples(words, words.filter(bool)), min_size=1, max_size=9))
def test_bleu_is_sacrebleus(pairs):
    replies, humans = zip(*pairs, strict=True)
    reference = BLEU(max_ngram_order=2, tokenize="none", smooth_method="none").corpus_score(
        list(map(" ".join, replies)), [list(map(" ".join, humans))]
    )
    counts = np.array([bleu_counts(*pair) for pair in pairs])
    found = bleu_and_length(counts, np.ones((1, len(pairs))))
    assert found["bleu"] == pytest.approx([reference.score], abs=1e-3)
    assert found["length"] == pytest.approx([np.mean(list(map(len, replies)))])


@given(st.lists(words, max_size=9), st.sampled_from([1, 2]))
def test_dist_is_distinct_n_grams_over_all(replies, n):
    grams = [tuple(r[i : i + n]) for r in replies for i in range(len(r)) if len(r[i:]) >= n]
    expected = len(set(grams)) / len(grams) if grams else np.nan
    assert distinct_ngram_ratio(replies, n) == pytest.approx(expected, nan_ok=True)


def test_pwp_and_pwr_of_a_worked_case():
    pivots = [{"oh", "dear", "so"}, {"so", "well"}, set()]
    replies = ["oh oh so it is", "well then", "so so dear me", "oh no"]
    scores = pivot_scores([reply.split() for reply in replies], [0, 0, 1, 2], 3, pivots)
    assert scores.style_precision.tolist() == pytest.approx([3 / 7, 2 / 4, np.nan], nan_ok=True)
    assert float(scores.precision) == pytest.approx(5 / 13)
    assert float(scores.recall) == pytest.approx(3 / 5)
    expected = [[2 / 3, 1, np.nan], [2 / 3, 1 / 2, np.nan], [1 / 3, 0, np.nan]]
    np.testing.assert_allclose(scores.cross_recall, expected, rtol=1e-6)


def test_without_pivots_pwp_and_pwr_are_undefined():
    scores = pivot_scores([["a"], ["b"]], [0, 1], 2, [set(), set()])
    assert isnan(scores.precision) and isnan(scores.recall)


class Majority:
    def predict(self, documents):
        assert {len(document.split()) for document in documents} == {3}
        return np.array([document.count("乙") > 1 for document in documents], int)


def accuracy(rows):
    replies, labels = [[word] for word, _ in rows], [label for _, label in rows]
    return style_accuracy(Majority(), replies, labels, n_styles=2, replies_per_document=3)


def test_acc_counts_documents_and_needs_one_of_each_style():
    assert accuracy([("甲", 0)] * 10 + [("甲", 1)] * 3) == 3 / 4
    assert isnan(accuracy([("甲", 0)] * 10 + [("乙", 1)] * 2))
    assert isnan(accuracy([]))


def test_acc_does_not_depend_on_the_order_of_replies():
    random = Random(0)
    rows = [(random.choice("甲乙"), random.randrange(2)) for _ in range(60)]
    assert 0 < accuracy(rows) == accuracy(rows[::-1]) < 1


def test_pwr_in_a_fixed_number_of_replies_is_the_mean_over_every_draw():
    replies = [["a", "x"], ["b", "a"], ["x"], ["c", "c"], ["a"], ["b"]]
    pivots = [{"a", "b", "z"}, {"c"}, set()]
    found = expected_recall(replies, [0, 0, 0, 0, 0, 1], 2, pivots, 2)
    draws = [{*one, *other} for one, other in combinations(replies[:5], 2)]
    expected = [np.mean([len(words & own) / len(own) for words in draws]) for own in pivots[:2]]
    assert found[0, :2] == pytest.approx(expected)
    assert np.isnan(found[0, 2]) and np.isnan(found[1]).all()


@pytest.mark.parametrize(
    ("accuracies", "people", "expected"),
    [
        ([0.3, 0.5, 0.9], 0.6, 1.5),
        ([0.3, 0.7, 0.5], 0.45, 0.5),  # the dip is noise
        ([0.7, 0.8, 0.9], 0.6, 0),
        ([0.3, 0.4, 0.5], 0.6, np.nan),
        ([0.3, np.nan, 0.9], 0.6, np.nan),
    ],
)
def test_the_natural_strength_is_where_acc_meets_the_peoples(accuracies, people, expected):
    assert natural_strength([0, 1, 3], accuracies, people) == pytest.approx(expected, nan_ok=True)
