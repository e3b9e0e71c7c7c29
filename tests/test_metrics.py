import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from sociolect.codeswitch.evaluation.metrics import best_threshold, switch_scores

examples = st.lists(
    st.tuples(st.integers(0, 16).map(lambda n: n / 16), st.integers(0, 1), st.booleans()),
    min_size=2,
).filter(lambda rows: any(label and not mixed for _, label, mixed in rows))


def tensors(rows):
    return list(map(torch.tensor, zip(*rows, strict=True)))


@given(examples, st.sampled_from([0.25, 0.5]))
def test_scores_equal_scikit_learns_on_the_whole_split(rows, threshold):
    probability, label, mixed = map(np.array, zip(*rows, strict=True))
    predicted = probability >= threshold
    scores = switch_scores(*tensors(rows), threshold)
    bins = np.floor(probability * 15)  # fifteen of equal width, and one for certainty
    gaps = [abs((probability - label)[bins == own].sum()) for own in np.unique(bins)]
    assert {name: float(score) for name, score in scores.items()} == pytest.approx(
        {
            "accuracy": reference.accuracy_score(label, predicted),
            "precision": reference.precision_score(label, predicted, zero_division=0),
            "recall": reference.recall_score(label, predicted),
            "f1": reference.f1_score(label, predicted),
            "f1_no_shortcut": reference.f1_score(label[~mixed], predicted[~mixed]),
            "average_precision": reference.average_precision_score(label, probability),
            "calibration_error": sum(gaps) / len(rows),
            "loss": -np.log(np.where(label, probability, 1 - probability).clip(np.e**-100)).mean(),
            "threshold": threshold,
            "examples": len(rows),
        },
        abs=1e-6,
        rel=1e-5,
    )


@given(examples, st.sampled_from([1, 3]))
def test_the_tuned_threshold_beats_or_ties_every_other(rows, weight):
    probability, label, _ = map(np.array, zip(*rows, strict=True))

    def f1(threshold):
        weights = np.where(label, 1, weight)
        return reference.f1_score(label, probability >= threshold, sample_weight=weights)

    probability, label = (tensor.numpy() for tensor in tensors(rows)[:2])
    chosen = best_threshold(probability, label, [1 if switch else weight for switch in label])
    assert f1(chosen) == pytest.approx(max(map(f1, set(probability))))
