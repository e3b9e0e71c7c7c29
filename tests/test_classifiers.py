from itertools import repeat

import numpy as np
import pytest
import torch

from sociolect.style.classifiers.fast import FastText
from sociolect.style.classifiers.neural import NeuralClassifier
from sociolect.style.documents import Documents


def test_fasttext_reads_bigrams_and_takes_no_word_for_a_command():
    texts = ["__label__9 </s> x a b x b x", "__label__9 </s> x b a x b x"] * 100
    documents = Documents(texts, np.arange(200) % 2)
    first, second = (FastText.fit(repeat(documents), rate=0.5) for _ in range(2))
    assert sorted(first.model.labels) == ["__label__0", "__label__1"]
    assert first.predict([*texts[:2], "two\nlines", ""])[:2].tolist() == [0, 1]
    assert (first.model.get_input_matrix() == second.model.get_input_matrix()).all()


@pytest.mark.parametrize("network", ["textcnn", "lstm"])
def test_padding_changes_nothing_and_order_does(network):
    torch.manual_seed(0)
    model = NeuralClassifier(network, list("abc"), styles=3, width=8, dropout=0.5).eval()
    together = model(["a b", "b a", "c a b unseen c c", ""])
    assert torch.allclose(together[0], model(["a b"])[0], atol=1e-6)
    assert not torch.allclose(together[0], together[1], atol=1e-6)
    assert together.isfinite().all()
