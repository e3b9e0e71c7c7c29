import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import recall_score

from benchmarks.pivots import find_pivots_by_loop
from sociolect.style import pivots
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.documents import Documents
from sociolect.style.settings import PivotSettings


def noisy(styles, seed=0):
    """Documents in which each style leans to its own words, too weakly to be always right."""
    random = np.random.default_rng(seed)
    leaning = np.random.default_rng(styles).dirichlet(np.full(25, 8), styles)
    labels = np.arange(150) % styles
    texts = [" ".join(f"w{n}" for n in random.choice(25, 15, p=leaning[s])) for s in labels]
    return Documents(texts, labels)


@pytest.mark.parametrize("styles", [2, 4])
@pytest.mark.parametrize("settings", [PivotSettings(0.5, 3), PivotSettings(0.1, 0)])
def test_discovery_equals_removing_each_word_and_predicting_again(styles, settings, monkeypatch):
    monkeypatch.setattr(pivots, "_MAX_LOGITS_PER_BATCH", 500)
    documents = noisy(styles)
    model = BagOfWords.fit(documents, c=3)
    assert 0.5 < (model.predict(documents.texts) == documents.labels).mean() < 1
    found = pivots.find_pivots(model, documents, settings)
    assert all(found) and found == find_pivots_by_loop(model, documents, settings)
    assert all(list(words.values()) == sorted(words.values(), reverse=True) for words in found)


def test_pivot_free_recall_equals_deleting_the_words_from_the_text():
    model, (texts, labels) = BagOfWords.fit(noisy(3), c=1), noisy(3, seed=1)
    removals = [[], ["w1", "w7", "w20", "unseen"]]
    found = pivots.recalls_without_words(model, Documents(texts, labels), removals)
    for words, recalls in zip(removals, found, strict=True):
        cut = [" ".join(w for w in text.split() if w not in words) for text in texts]
        assert recalls == pytest.approx(recall_score(labels, model.predict(cut), average=None))
    assert found[0] != found[1]


@pytest.mark.parametrize("styles", [2, 3])
def test_the_weights_are_at_the_optimum_of_a_logistic_loss(styles):
    """With almost no penalty, each word's expected count in a style equals its observed one."""
    texts, labels = noisy(styles)
    model = BagOfWords.fit(Documents(texts, labels), c=1e4)
    counts = CountVectorizer(vocabulary=model.vocabulary).transform(texts)
    odds = np.exp(model.logits(counts))
    residual = np.eye(styles)[labels] - odds / odds.sum(axis=1, keepdims=True)
    assert np.abs(counts.T @ residual).max() < 0.1
