"""The baseline that every other model is set beside: the trees, grown there and then."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.features import FEATURES, Features
from sociolect.codeswitch.data.history import history_features
from sociolect.codeswitch.data.sampling import PROTOCOLS
from sociolect.codeswitch.data.task import Protocol, SwitchTask
from sociolect.codeswitch.evaluation.metrics import best_threshold
from sociolect.codeswitch.trees.forest import Forest


def trees(
    task: SwitchTask, protocol: Protocol, part: str, examples: Sequence[Boundary]
) -> tuple[NDArray[np.float64], float]:
    """Train for a protocol. Returns some of a part's probabilities, and validation's threshold."""
    training, validation = (_targets(task, protocol, name) for name in ("train", "val"))
    forest = Forest(FEATURES)
    forest.grow(_features(task, "train"), *training, seed=0, protocols=[protocol])
    found = {
        name: forest(torch.from_numpy(_features(task, name)))[:, PROTOCOLS.index(protocol)]
        .double()
        .sigmoid()
        .numpy()
        for name in {"val", part}
    }
    rows = {boundary.place: row for row, boundary in enumerate(task.every(part))}
    chosen = found[part][[rows[boundary.place] for boundary in examples]]
    return chosen, best_threshold(found["val"], *validation)


def _features(task: SwitchTask, part: str) -> Features:
    talks = (task.conversations[name] for name in task.split[part])
    return np.concatenate([history_features(talk, task.lexicon_for(talk.id)) for talk in talks])


def _targets(
    task: SwitchTask, protocol: Protocol, part: str
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    switch = np.array([boundary.switch for boundary in task.every(part)])
    return switch, np.array(task.chances(part)) if protocol == "sampled" else np.ones(len(switch))
