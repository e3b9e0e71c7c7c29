"""Time pivot discovery against the paper's loop, which removes each word and predicts again.

Usage:
    python -m benchmarks.pivots data/switchboard/utterances.csv.gz data/switchboard/speakers.csv
"""

import sys
from collections import Counter
from time import perf_counter

from scipy.special import softmax

from sociolect.arrays import Floats
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.documents import Documents, ReplySample
from sociolect.style.pivots import find_pivots
from sociolect.style.replies import TRAIN, Replies
from sociolect.style.schemes import build_scheme
from sociolect.style.settings import PairSettings, PivotSettings
from sociolect.style.tuning import training_documents


def find_pivots_by_loop(
    model: BagOfWords, documents: Documents, settings: PivotSettings
) -> list[dict[str, int]]:
    """Find each style's pivot words by the paper's Algorithm 1, line by line.

    Returns:
        For each style, its pivots, with the number of documents whose prediction rests on each.
    """

    def style_probabilities(words: list[str]) -> Floats:
        logits = model.logits(model.counts([" ".join(words)]))
        probabilities: Floats = softmax(logits[0])
        return probabilities

    counts_by_style: list[Counter[str]] = [Counter() for _ in model.bias]
    for text, style in zip(documents.texts, documents.labels, strict=True):
        words = text.split()
        before = style_probabilities(words)
        if before.argmax() != style:
            continue
        for removed_word in set(words):
            after = style_probabilities([word for word in words if word != removed_word])
            if after.argmax() != style or before[style] - after[style] > settings.min_drop:
                counts_by_style[style][removed_word] += 1
    return [
        {word: count for word, count in counts.items() if count > settings.min_count}
        for counts in counts_by_style
    ]


def main(corpus: str, speakers: str) -> None:
    """Print both times for the four-way training documents, and whether the results agree."""
    replies = Replies(PairSettings(corpus, speakers))
    scheme = build_scheme(replies, "ordered pair")
    documents = training_documents(ReplySample.from_split(replies, scheme, TRAIN))
    model = BagOfWords.fit(documents)

    start = perf_counter()
    our_pivots = find_pivots(model, documents, PivotSettings())
    our_seconds = perf_counter() - start
    print(f"ours: {our_seconds:.2f} s, {sum(map(len, our_pivots))} pivots")

    start = perf_counter()
    loop_pivots = find_pivots_by_loop(model, documents, PivotSettings())
    loop_seconds = perf_counter() - start
    print(f"the paper's loop: {loop_seconds:.2f} s, {sum(map(len, loop_pivots))} pivots")

    print(f"{len(documents.texts):,} documents; ratio {loop_seconds / our_seconds:.0f}")
    print("the results are equal" if our_pivots == loop_pivots else "THE RESULTS DIFFER")


if __name__ == "__main__":
    main(*sys.argv[1:])
