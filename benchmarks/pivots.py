"""Time pivot discovery against a loop that removes each word and predicts again.

Usage: python benchmarks/pivots.py data/switchboard/utterances.csv.gz data/switchboard/speakers.csv
"""

import sys
from collections import Counter
from time import perf_counter

from scipy.special import softmax

from sociolect.arrays import Floats
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.documents import Documents, Sample
from sociolect.style.pivots import find_pivots
from sociolect.style.replies import TRAIN, Replies
from sociolect.style.schemes import build_scheme
from sociolect.style.settings import PairSettings, PivotSettings
from sociolect.style.tuning import training_documents


def plain_loop(
    model: BagOfWords, documents: Documents, settings: PivotSettings
) -> list[dict[str, int]]:
    """The paper's Algorithm 1, line by line."""

    def probabilities(words: list[str]) -> Floats:
        result: Floats = softmax(model.logits(model.counts([" ".join(words)]))[0])
        return result

    found: list[Counter[str]] = [Counter() for _ in model.bias]
    for text, style in zip(*documents, strict=True):
        words = text.split()
        before = probabilities(words)
        if before.argmax() != style:
            continue
        for removed in set(words):
            after = probabilities([word for word in words if word != removed])
            if after.argmax() != style or before[style] - after[style] > settings.min_drop:
                found[style][removed] += 1
    return [{w: n for w, n in counts.items() if n > settings.min_count} for counts in found]


def main(corpus: str, speakers: str) -> None:
    """Print both times for the four-way training documents, and whether the results agree."""
    replies = Replies(PairSettings(corpus, speakers))
    documents = training_documents(Sample.of(replies, build_scheme(replies, "ordered pair"), TRAIN))
    model = BagOfWords.fit(documents)
    results, seconds = [], []
    for method in (find_pivots, plain_loop):
        start = perf_counter()
        results.append(method(model, documents, PivotSettings()))
        seconds.append(perf_counter() - start)
        print(f"{method.__name__}: {seconds[-1]:.2f} s, {sum(map(len, results[-1]))} pivots")
    print(f"{len(documents.texts):,} documents; ratio {seconds[1] / seconds[0]:.0f}")
    print("the results are equal" if results[0] == results[1] else "THE RESULTS DIFFER")


if __name__ == "__main__":
    main(*sys.argv[1:])
