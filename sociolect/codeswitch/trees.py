"""Train gradient-boosted trees on the history features, and store them as tensors, not pickles."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from torch import Tensor, nn

from sociolect.arrays import Floats, Ints, Mask
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.history import N_HISTORY_FEATURES, Features
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.data.task import EvaluationProtocol, SwitchTask
from sociolect.codeswitch.evaluation.breakdown import SwitchPredictions
from sociolect.codeswitch.evaluation.metrics import Calibration
from sociolect.codeswitch.stream.batches import FeatureRows, labelled_chunks
from sociolect.codeswitch.stream.streams import StreamReader
from sociolect.private_names import boosted_tree_nodes

DEFAULT_N_TREES = 200  # for each protocol
TREE_CHUNK_WORDS = 512  # how many words are read at once, which changes no result

_N_LEAVES = 16
_N_BINS = 48  # for each feature
_TOTAL_LEARNING_RATE = 10  # the learning rate times the number of trees
_MAX_LEARNING_RATE = 0.2
_NON_SWITCHES_PER_SWITCH = 12  # more would cost time, and add almost nothing
_ROWS_PER_BATCH = 256

# The answers on a leaf's path, to whether a feature is above a threshold.
_YES = 1
_NO = -1
_ROOT_NODE = 0


class Forest(nn.Module):
    """Hold gradient-boosted trees as tensors. Their leaves sum to the log odds of a switch.

    There is an ensemble for each protocol. A protocol says which word boundaries count: `sampled`
    takes every switch and a sample of the non-switches, and `every` takes them all. Each inner node
    asks whether a feature is above a threshold. A row reaches the one leaf of a tree whose path
    agrees with the row's answer at every node on that path.

    Attributes:
        mean: Each feature's mean in training.
        features: The feature that each node asks about, (protocols, trees, nodes).
        cuts: Each node's threshold, (protocols, trees, nodes).
        paths: The answers that lead to each leaf: 1 for yes, -1 for no, and 0 for a node that isn't
            on its path, (protocols, trees, leaves, nodes).
        values: What each leaf adds to the log odds, (protocols, trees, leaves).
        start: The log odds before any tree, (protocols,).
    """

    mean: Tensor
    features: Tensor
    cuts: Tensor
    paths: Tensor
    values: Tensor
    start: Tensor

    def __init__(self, n_features: int, n_trees: int = DEFAULT_N_TREES) -> None:
        """Allocate zeroed buffers for the trees' splits and leaves, which `fit_trees` fills."""
        super().__init__()
        n_protocols = len(PROTOCOLS)
        n_forks = _N_LEAVES - 1
        forks_shape = (n_protocols, n_trees, n_forks)
        paths_shape = (n_protocols, n_trees, _N_LEAVES, n_forks)
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("features", torch.zeros(forks_shape, dtype=torch.int32))
        self.register_buffer("cuts", torch.zeros(forks_shape))
        self.register_buffer("paths", torch.zeros(paths_shape, dtype=torch.int8))
        self.register_buffer("values", torch.zeros(n_protocols, n_trees, _N_LEAVES))
        self.register_buffer("start", torch.zeros(n_protocols))

    def forward(self, features: Tensor) -> Tensor:
        """Return each tree ensemble's log odds of a switch at each word boundary.

        `features` has a row per boundary, and the result is (rows, ensembles), in the order of
        `PROTOCOLS`. The `sampled` ensemble is for data with every switch but only a sample of the
        non-switches. The `every` ensemble is for all word boundaries.
        """
        paths = self.paths.float()
        n_yes_on_path = paths.relu().sum(dim=-1, keepdim=True)
        thresholds = self.cuts.unsqueeze(-1)
        leaf_values = self.values.flatten(1).unsqueeze(1)  # (protocols, 1, trees * leaves)
        sums_by_batch = []
        with torch.autocast(features.device.type, enabled=False):
            for rows in features.float().split(_ROWS_PER_BATCH):
                # These two have 1 for true and 0 for false: (protocols, trees, forks, rows), and
                # (protocols, trees, leaves, rows). The product equals a path's number of yeses
                # only if the row answers yes at all of those forks, and at none of its other forks.
                is_above = rows.T.contiguous()[self.features].gt_(thresholds)
                is_reached = (paths @ is_above).eq_(n_yes_on_path)
                sums = leaf_values @ is_reached.flatten(1, 2)
                sums_by_batch.append(sums.squeeze(1).T)
        return self.start + torch.cat(sums_by_batch)

    def fit_trees(
        self, boundaries: FeatureRows, seed: int, protocols: Sequence[str] = PROTOCOLS
    ) -> None:
        """Train gradient-boosted trees to predict whether a switch follows a word.

        For speed, each ensemble is fitted to every switch and a reweighted random subsample of the
        non-switches.

        Args:
            boundaries: Each training word boundary's features, label and weight. The weight is in
                proportion to its probability of being in the `sampled` data set, which has every
                switch but only some non-switches.
            seed: Seeds the subsample, and the choice of features that each node may split on.
            protocols: The ensembles to train: `sampled` uses those weights, and `every` weights all
                boundaries equally.
        """
        self.mean.copy_(torch.from_numpy(boundaries.features.mean(axis=0, dtype=np.float64)))
        # Left to scikit-learn, finding weighted bins would take longer than growing the trees.
        quantiles = np.linspace(0, 1, _N_BINS)
        bin_edges = [
            np.unique(np.quantile(column, quantiles, method="lower"))
            for column in boundaries.features.T
        ]
        for protocol in protocols:
            protocol_index = PROTOCOLS.index(protocol)
            random = np.random.default_rng([seed, protocol_index])
            model = self._fit_classifier(boundaries, protocol, bin_edges, random)
            self._copy_trees(model, protocol_index, bin_edges)

    def _fit_classifier(
        self,
        boundaries: FeatureRows,
        protocol: str,
        bin_edges: Sequence[Features],
        random: np.random.Generator,
    ) -> HistGradientBoostingClassifier:
        """Fit scikit-learn's gradient-boosted trees to predict switches from binned features.

        With the `protocol` `sampled`, word boundaries are weighted by their probability of being
        sampled. With `every`, they count equally.
        """
        weights = _protocol_weights(boundaries, protocol)
        rows, sample_weights = _subsample_non_switches(boundaries.switch, weights, random)
        bin_numbers = np.empty((len(rows), len(bin_edges)), order="F")
        for column, edges in enumerate(bin_edges):
            bin_numbers[:, column] = np.searchsorted(edges, boundaries.features[rows, column])
        _, n_trees, _ = self.values.shape
        model = HistGradientBoostingClassifier(
            max_iter=n_trees,
            learning_rate=min(_MAX_LEARNING_RATE, _TOTAL_LEARNING_RATE / n_trees),
            max_leaf_nodes=_N_LEAVES,
            min_samples_leaf=min(100, 1 + len(rows) // 200),
            l2_regularization=10,
            max_features=0.15,
            early_stopping=False,
            random_state=int(random.integers(2**31)),
        )
        model.fit(bin_numbers, boundaries.switch[rows], sample_weights)
        return model

    def _copy_trees(
        self,
        model: HistGradientBoostingClassifier,
        protocol_index: int,
        bin_edges: Sequence[Features],
    ) -> None:
        """Copy a fitted scikit-learn classifier's trees into this module's tensors.

        `protocol_index` says which ensemble to fill: that for sampled word boundaries, or that for
        all of them. `bin_edges` turns bin numbers back into feature values.
        """
        initial_log_odds, trees = boosted_tree_nodes(model)
        features = torch.zeros_like(self.features[protocol_index], device="cpu").numpy()
        thresholds = torch.zeros_like(self.cuts[protocol_index], device="cpu").numpy()
        paths = torch.zeros_like(self.paths[protocol_index], device="cpu").numpy()
        values = torch.zeros_like(self.values[protocol_index], device="cpu").numpy()
        for tree, nodes in enumerate(trees):
            fork_nodes = np.flatnonzero(nodes["is_leaf"] == 0).tolist()
            for fork, node in enumerate(fork_nodes):
                feature = nodes["feature_idx"][node]
                # scikit-learn's threshold lies between the numbers of two bins.
                lower_bin = int(nodes["num_threshold"][node])
                features[tree, fork] = feature
                thresholds[tree, fork] = bin_edges[feature][lower_bin]
            for leaf, (node, answers) in enumerate(_leaf_paths(nodes, _ROOT_NODE, answers={})):
                paths[tree, leaf, : len(fork_nodes)] = [answers.get(fork, 0) for fork in fork_nodes]
                values[tree, leaf] = nodes["value"][node]
        self.start[protocol_index] = initial_log_odds
        self.features[protocol_index].copy_(torch.from_numpy(features))
        self.cuts[protocol_index].copy_(torch.from_numpy(thresholds))
        self.paths[protocol_index].copy_(torch.from_numpy(paths))
        self.values[protocol_index].copy_(torch.from_numpy(values))


def _leaf_paths(
    nodes: NDArray[np.void], node: int, answers: dict[int, int]
) -> Iterator[tuple[int, dict[int, int]]]:
    """Yield each leaf under a tree node, with the branch taken at each node on the way to it.

    `answers` has the branches taken so far, by node: -1 for left, and 1 for right.
    """
    if nodes["is_leaf"][node]:
        yield node, answers
        return
    yield from _leaf_paths(nodes, int(nodes["left"][node]), answers | {node: _NO})
    yield from _leaf_paths(nodes, int(nodes["right"][node]), answers | {node: _YES})


def _protocol_weights(boundaries: FeatureRows, protocol: str) -> Floats:
    """Return each word boundary's weight for training or calibration.

    With the protocol `sampled`, it is in proportion to the boundary's probability of being sampled
    as an example. With `every`, all are 1.
    """
    if protocol == "sampled":
        return boundaries.weights
    return np.ones(len(boundaries.weights))


def _subsample_non_switches(
    is_switch: Mask, weights: Floats, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Choose every switch and a random sample of the non-switches.

    Returns:
        The chosen rows, and weights that make up for the rows left out. The switches' mean weight
        is 1.
    """
    weights = weights / weights[is_switch].mean()
    non_switch_weight = max(weights[~is_switch].sum(), 1e-9)
    sampling_rate = _NON_SWITCHES_PER_SWITCH * is_switch.sum() / non_switch_weight
    probabilities = np.where(is_switch, 1, np.minimum(1, sampling_rate * weights))
    rows = np.flatnonzero(random.random(len(is_switch)) < probabilities)
    return rows, weights[rows] / probabilities[rows]


def predict_with_baseline_trees(
    task: SwitchTask, protocol: EvaluationProtocol, part: str, examples: Sequence[Boundary]
) -> SwitchPredictions:
    """Train and calibrate the gradient-boosted baseline, and predict switches at `examples`.

    It is trained as `trees.yaml` does. `part` is the split that the examples are in, such as
    `test`. A protocol says which word boundaries count: `sampled` takes every switch and a sample
    of the non-switches, and `every` takes them all.
    """
    reader = StreamReader(tokenizer=None, prompter=None, context=None, max_tokens=TREE_CHUNK_WORDS)
    forest = Forest(N_HISTORY_FEATURES)

    def predict_logits(rows: FeatureRows) -> Tensor:
        logits: Tensor = forest(torch.from_numpy(rows.features))
        return logits[:, PROTOCOLS.index(protocol)]

    forest.fit_trees(_feature_rows(task, "train", reader), seed=0, protocols=[protocol])
    val_rows = _feature_rows(task, "val", reader)
    calibration = Calibration.fit(
        predict_logits(val_rows),
        torch.from_numpy(val_rows.switch),
        torch.from_numpy(_protocol_weights(val_rows, protocol)),
    )
    scored_rows = val_rows if part == "val" else _feature_rows(task, part, reader)
    all_probabilities = calibration(predict_logits(scored_rows)).double().numpy()
    row_of_place = {boundary.place: row for row, boundary in enumerate(task.all_boundaries(part))}
    probabilities = all_probabilities[[row_of_place[example.place] for example in examples]]
    return SwitchPredictions(probabilities, predicted=probabilities >= calibration.threshold)


def _feature_rows(task: SwitchTask, part: str, reader: StreamReader) -> FeatureRows:
    """Compute the trees' features, switch label and weight for each word boundary of a split.

    `part` is `train`, `val` or `test`. The features describe the conversation so far, and the
    weight is in proportion to the boundary's probability of being sampled as an example.
    """
    chunks = labelled_chunks(
        reader,
        conversations=(task.conversations[name] for name in task.split[part]),
        lexicon_for=task.lexicon_for,
        languages=task.languages,
        chances=task.sampling_probabilities(part),
    )
    return FeatureRows.of(chunks, len(task.all_boundaries(part)))
