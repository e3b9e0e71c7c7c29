"""A permutation test of whether a classifier can tell the listener's value from replies."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.documents import Documents, pool
from sociolect.style.replies import Replies
from sociolect.style.splits import TEST, TRAIN, deal, within_budget

log = logging.getLogger(__name__)

_POOLINGS = 3  # averaged, so that the luck of one pooling costs little power
_MOST_HELD_OUT, _MOST_DOCUMENTS = 40_000, 10_000  # replies; training documents


def listener_test(replies: Replies, permutations: int) -> dict[str, Any]:
    """Test each value of the speaker's attribute. `p` covers them all, by Bonferroni's rule."""
    results, usable = {}, replies.without_copies(replies.rows(TRAIN, TEST))
    for value, name in enumerate(replies.values):
        rows = usable[replies.speaker_value[usable] == value]
        results[name] = _test_value(replies, rows, permutations, replies.random("listener", name))
        if results[name] is None:
            log.warning(f'Too few speakers or replies to test the listener for "{name}" speakers.')
    found = [result["p"] for result in results.values() if result]
    p = min(1.0, len(found) * min(found)) if found else None
    return {"p": p, "permutations": permutations, "speakers": results}


def _test_value(
    replies: Replies, rows: Ints, permutations: int, random: np.random.Generator
) -> dict[str, Any] | None:
    """Learn the listener's value on half of the speakers, and score it on the other half."""
    size = replies.settings.pool
    rows = _one_direction(replies, rows, random)
    held = deal(replies.speaker[rows], np.zeros_like(rows), (0, 1), random) == 1
    sizes = [
        np.bincount(replies.listener_value[rows[half]], minlength=len(replies.values)) // size
        for half in (~held, held)
    ]
    usable = np.minimum(*sizes) >= 2
    if usable.sum() < 2:
        return None
    label_of = np.cumsum(usable) - 1
    train, test = (rows[half & usable[replies.listener_value[rows]]] for half in (~held, held))
    test = test[within_budget(replies.speaker[test], _MOST_HELD_OUT, random)]

    labels = label_of[replies.listener_value[train]]
    each = min(int(sizes[0][usable].min()), _MOST_DOCUMENTS // int(usable.sum()))
    groups = pool(labels, size, random, each)
    texts = replies.text(train[groups.ravel()])
    joined = [" ".join(texts[start : start + size]) for start in range(0, len(texts), size)]
    model = BagOfWords.fit(Documents(joined, labels[groups[:, 0]]))

    # A document's logits are the sum of its replies', so pooling again needs no text.
    logits = model.logits(model.counts(replies.text(test))) - model.bias * (1 - 1 / size)
    orders = [random.permutation(len(test)) for _ in range(_POOLINGS)]
    _, first, talk = np.unique(replies.conversation[test], return_index=True, return_inverse=True)
    observed = label_of[replies.listener_value[test[first]]]
    block = _blocks(replies.speaker[test[first]])
    accuracy = _accuracy(logits, observed[talk], orders, size)
    null = np.array(
        [
            _accuracy(logits, shuffle_within(observed, block, random)[talk], orders, size)
            for _ in range(permutations)
        ]
    )
    return {
        "accuracy": accuracy,
        "null_mean": float(null.mean()),
        "null_95th": float(np.quantile(null, 0.95)),
        "p": float((1 + (null >= accuracy).sum()) / (1 + permutations)),
        "speakers": len(np.unique(replies.speaker[test])),
        "conversations": len(first),
    }


def _one_direction(replies: Replies, rows: Ints, random: np.random.Generator) -> Ints:
    """The rows, in each conversation, of only one speaker's replies to one listener.

    Two speakers of one conversation share its topic. With one in each half, the topic would
    pass for a listener effect; with both held out, they would count as independent.
    """
    shuffled = random.permutation(rows)
    _, first, talk = np.unique(
        replies.conversation[shuffled], return_index=True, return_inverse=True
    )
    chosen = shuffled[first][talk]
    same = [people[shuffled] == people[chosen] for people in (replies.speaker, replies.listener)]
    return np.sort(shuffled[same[0] & same[1]])


def _blocks(speaker: Ints) -> Ints:
    """A block for each speaker's conversations, and one for all speakers with only one."""
    _, inverse, counts = np.unique(speaker, return_inverse=True, return_counts=True)
    return np.where(counts[inverse] > 1, inverse, -1)


def shuffle_within(values: Ints, block: Ints, random: np.random.Generator) -> Ints:
    """Permute values among the entries of each block."""
    mixed = random.permutation(len(block))
    shuffled = np.empty_like(values)
    shuffled[np.argsort(block, kind="stable")] = values[
        mixed[np.argsort(block[mixed], kind="stable")]
    ]
    return shuffled


def _accuracy(logits: Floats, labels: Ints, orders: Sequence[Ints], size: int) -> float:
    """Mean recall over the labels, on documents pooled in each of the given orders."""
    found = []
    for order in orders:
        ordered = labels[order]
        for label in range(logits.shape[1]):
            members = order[ordered == label]
            if documents := len(members) // size:
                pooled = (
                    logits[members[: documents * size]].reshape(documents, size, -1).sum(axis=1)
                )
                found.append(np.mean(pooled.argmax(axis=1) == label))
    return float(np.mean(found))
