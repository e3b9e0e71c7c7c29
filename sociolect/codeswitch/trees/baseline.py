"""The baseline that every model is set beside: gradient-boosted trees on the history features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.history import Features, history_features
from sociolect.codeswitch.data.task import Protocol, SwitchTask
from sociolect.codeswitch.evaluation.metrics import best_threshold


def trees(
    task: SwitchTask, protocol: Protocol, part: str, examples: Sequence[Boundary]
) -> tuple[NDArray[np.float64], float]:
    """Train for a protocol. Returns some of a part's probabilities, and validation's threshold."""
    (switch, weight), validation = (_targets(task, protocol, name) for name in ("train", "val"))
    features = {name: _features(task, name) for name in {"train", "val", part}}
    model = HistGradientBoostingClassifier(
        max_iter=150,
        learning_rate=0.06,
        max_leaf_nodes=16,
        min_samples_leaf=min(200, 1 + len(switch) // 200),
        max_features=0.3,
        max_bins=48,  # each weighted bin edge is slow to find
        early_stopping=False,
        random_state=0,
    ).fit(features["train"][weight > 0], switch[weight > 0], weight[weight > 0])
    held_out = model.predict_proba(features["val"])[:, 1]
    threshold = best_threshold(held_out, *validation)
    rows = {boundary.place: row for row, boundary in enumerate(task.every(part))}
    chosen = features[part][[rows[boundary.place] for boundary in examples]]
    return model.predict_proba(chosen)[:, 1], threshold


def _features(task: SwitchTask, part: str) -> Features:
    talks = (task.conversations[name] for name in task.split[part])
    return np.concatenate([history_features(talk, task.lexicon_for(talk.id)) for talk in talks])


def _targets(
    task: SwitchTask, protocol: Protocol, part: str
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    switch = np.array([boundary.switch for boundary in task.every(part)])
    return switch, np.array(task.chances(part)) if protocol == "sampled" else np.ones(len(switch))
