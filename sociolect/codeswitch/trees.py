"""Gradient-boosted trees on the history features, held as tensors so that nothing is pickled."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from torch import Tensor, nn

from sociolect.arrays import Floats, Ints, Mask
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.history import FEATURES, Features
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.data.task import EvaluationProtocol, SwitchTask
from sociolect.codeswitch.evaluation.breakdown import Guesses
from sociolect.codeswitch.evaluation.metrics import Calibration
from sociolect.codeswitch.stream.batches import FeatureRows, labelled_chunks
from sociolect.codeswitch.stream.streams import StreamReader
from sociolect.private_names import boosted_tree_nodes

TREES = 200  # for each protocol
TREE_CHUNK = 512  # words read at once, which changes no result
_LEAVES, _BINS = 16, 48
_TOTAL_RATE = 10  # the learning rate times the number of trees
_OTHERS_PER_SWITCH = 12  # more non-switches cost time, and teach next to nothing
_ROWS = 256  # scored at once


class Forest(nn.Module):
    """Some trees for each protocol, whose leaves add up to the log odds of a switch.

    Each fork asks whether a feature is above a cut. A row reaches the one leaf of a tree for which
    it answers yes at every fork that the leaf's path marks 1, and no at every fork marked -1.

    Attributes:
        mean: Each feature's mean in training.
    """

    mean: Tensor
    features: Tensor  # (protocols, trees, forks)
    cuts: Tensor  # the same
    paths: Tensor  # (protocols, trees, leaves, forks)
    values: Tensor  # (protocols, trees, leaves)
    start: Tensor  # (protocols,)

    def __init__(self, features: int, trees: int = TREES) -> None:
        super().__init__()
        size, forks = (len(PROTOCOLS), trees), _LEAVES - 1
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("features", torch.zeros(*size, forks, dtype=torch.int32))
        self.register_buffer("cuts", torch.zeros(*size, forks))
        self.register_buffer("paths", torch.zeros(*size, _LEAVES, forks, dtype=torch.int8))
        self.register_buffer("values", torch.zeros(*size, _LEAVES))
        self.register_buffer("start", torch.zeros(len(PROTOCOLS)))

    def forward(self, features: Tensor) -> Tensor:
        """The log odds of a switch after each row of features, (rows, protocols)."""
        paths, found = self.paths.float(), []
        yeses = paths.relu().sum(dim=-1, keepdim=True)
        with torch.autocast(features.device.type, enabled=False):
            for rows in features.float().split(_ROWS):
                answers = rows.T.contiguous()[self.features].gt_(self.cuts[..., None])
                reached = (paths @ answers).eq_(yeses)  # (protocols, trees, leaves, rows)
                found.append((self.values.flatten(1)[:, None] @ reached.flatten(1, 2))[:, 0].T)
        return self.start + torch.cat(found)

    def grow(
        self,
        boundaries: FeatureRows,
        seed: int,
        protocols: Sequence[str] = PROTOCOLS,
    ) -> None:
        """Learn from every training boundary.

        Args:
            boundaries: Their features, labels, and weights under the sampled protocol.
            seed: For the choice of non-switches, and of the features that each fork may ask about.
            protocols: Those to grow trees for.
        """
        trees, (features, switch, chances) = self.values.shape[1], boundaries
        self.mean.copy_(torch.from_numpy(features.mean(axis=0, dtype=np.float64)))
        # Left to scikit-learn, finding weighted bins would take longer than growing the trees.
        shares = np.linspace(0, 1, _BINS)
        edges = [np.unique(np.quantile(own, shares, method="lower")) for own in features.T]
        for name in protocols:
            random = np.random.default_rng([seed, protocol := PROTOCOLS.index(name)])
            weights = chances if name == "sampled" else np.ones(len(switch))
            rows, weights = _thinned(switch, weights, random)
            bins = np.empty((len(rows), len(edges)), order="F")
            for column, own in enumerate(edges):
                bins[:, column] = np.searchsorted(own, features[rows, column])
            model = HistGradientBoostingClassifier(
                max_iter=trees,
                learning_rate=min(0.2, _TOTAL_RATE / trees),
                max_leaf_nodes=_LEAVES,
                min_samples_leaf=min(100, 1 + len(rows) // 200),
                l2_regularization=10,
                max_features=0.15,
                early_stopping=False,
                random_state=int(random.integers(2**31)),
            ).fit(bins, switch[rows], weights)
            self._adopt(protocol, *boosted_tree_nodes(model), edges)
            del bins  # before the next protocol's are made

    def _adopt(
        self, protocol: int, start: float, trees: list[NDArray[np.void]], edges: list[Features]
    ) -> None:
        """Take over scikit-learn's trees, whose cuts lie between the numbers of two bins."""
        features, cuts, paths, values = (
            torch.zeros_like(own[protocol], device="cpu").numpy()
            for own in (self.features, self.cuts, self.paths, self.values)
        )
        for tree, nodes in enumerate(trees):
            forks = {int(node): n for n, node in enumerate(np.flatnonzero(nodes["is_leaf"] == 0))}
            for node, fork in forks.items():
                features[tree, fork] = feature = nodes["feature_idx"][node]
                cuts[tree, fork] = edges[feature][int(nodes["num_threshold"][node])]
            for leaf, (node, answers) in enumerate(_leaves(nodes, 0, {})):
                paths[tree, leaf, [forks[asked] for asked in answers]] = list(answers.values())
                values[tree, leaf] = nodes["value"][node]
        self.start[protocol] = start
        for buffer, own in zip(
            (self.features, self.cuts, self.paths, self.values),
            (features, cuts, paths, values),
            strict=True,
        ):
            buffer[protocol].copy_(torch.from_numpy(own))


def _leaves(
    nodes: NDArray[np.void], node: int, answers: dict[int, int]
) -> Iterator[tuple[int, dict[int, int]]]:
    """Each leaf under a node, with the answer at each fork on the way: 1 for yes, -1 for no."""
    if nodes["is_leaf"][node]:
        yield node, answers
        return
    for side, answer in (("left", -1), ("right", 1)):
        yield from _leaves(nodes, int(nodes[side][node]), answers | {node: answer})


def _thinned(switch: Mask, weights: Floats, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Every switch and some other rows, with weights that make up for the rest. A switch's is 1."""
    weights = weights / weights[switch].mean()
    wanted = _OTHERS_PER_SWITCH * switch.sum() / max(weights[~switch].sum(), 1e-9)
    kept = np.where(switch, 1, np.minimum(1, wanted * weights))
    rows = np.flatnonzero(random.random(len(switch)) < kept)
    return rows, weights[rows] / kept[rows]


def baseline_guesses(
    task: SwitchTask, protocol: EvaluationProtocol, part: str, examples: Sequence[Boundary]
) -> Guesses:
    """Grow and calibrate the trees as `trees.yaml` does, and predict a part's examples."""
    reader, forest = StreamReader(None, None, None, TREE_CHUNK), Forest(FEATURES)

    def rows(name: str) -> FeatureRows:
        talks = (task.conversations[own] for own in task.split[name])
        chunks = labelled_chunks(
            reader, talks, task.lexicon_for, task.languages, task.sampling_probabilities(name)
        )
        return FeatureRows.of(chunks, len(task.all_boundaries(name)))

    def logits(scored: FeatureRows) -> Tensor:
        found: Tensor = forest(torch.from_numpy(scored.features))[:, PROTOCOLS.index(protocol)]
        return found

    forest.grow(rows("train"), seed=0, protocols=[protocol])
    held_out = rows("val")
    weights = held_out.weights if protocol == "sampled" else np.ones(len(held_out.weights))
    calibration = Calibration.fit(
        logits(held_out), *map(torch.from_numpy, (held_out.switch, weights))
    )
    probability = calibration(logits(held_out if part == "val" else rows(part))).double().numpy()
    place = {boundary.place: row for row, boundary in enumerate(task.all_boundaries(part))}
    chosen = probability[[place[boundary.place] for boundary in examples]]
    return Guesses(chosen, chosen >= calibration.threshold)
