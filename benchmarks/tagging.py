"""Score the tagger on the real corpora, and time it beside `lingua`.

Usage, after `sociolect download miami` and `sociolect download siarad`:

    pip install lingua-language-detector
    python benchmarks/tagging.py [FAME.conllu]

FAME is the test file of the Universal Dependencies treebank UD_Frisian_Dutch-Fame.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

from lingua import Language, LanguageDetectorBuilder

from sociolect import Conversation, Corpus, read_corpus, tag
from sociolect.corpora.downloads import data_folder
from sociolect.folders import read_yaml
from sociolect.packaged import locate
from sociolect.tagging.frequencies import public_frequencies
from sociolect.tagging.owners import untagged
from sociolect.tagging.scores import agreement
from sociolect.tagging.tagger import Tagger

Talks = Sequence[Conversation]
MIAMI, SIARAD = ("eng", "spa"), ("cym", "eng")


def guess(talks: Talks, languages: Sequence[str], taught: Talks = ()) -> Talks:
    known = {name: [found] for name in languages if (found := public_frequencies(name))}
    return Tagger(languages, known, taught).tag(list(map(untagged, talks)))


def by_lingua(talks: Talks) -> Talks:
    """Each word gets the language of the stretch of its utterance in which it starts."""
    detector = LanguageDetectorBuilder.from_languages(Language.ENGLISH, Language.SPANISH).build()
    found = []
    for talk in talks:
        utterances = []
        for said in talk.utterances:
            stretches, start, tags = (
                detector.detect_multiple_languages_of(" ".join(said.words)),
                0,
                [],
            )
            for word in said.words:
                own = [s.language for s in stretches if s.start_index <= start < s.end_index]
                tags.append(own[0].iso_code_639_3.name.lower() if own else "")
                start += len(word) + 1
            utterances.append(replace(said, languages=tuple(tags)))
        found.append(replace(talk, utterances=tuple(utterances)))
    return found


def show(name: str, key: Talks, guessed: Talks, languages: Sequence[str]) -> None:
    scores = agreement(key, guessed, languages)
    print(f"{name:50} accuracy {scores['accuracy']:.2%}, switch F1 {scores['switch_f1']:.1%}")


def as_corpus(talks: Talks, copies: int) -> Corpus:
    every = (replace(untagged(t), id=f"{t.id}-{n}") for n in range(copies) for t in talks)
    return Corpus({talk.id: talk for talk in every}, Counter())


def speeds(miami: Talks) -> None:
    """Time `sociolect.tag` itself. Its first call also loads the frequencies."""
    words = sum(len(said.words) for talk in miami for said in talk.utterances)
    rates = {}
    for name, copies in (("the first call", 1), ("Miami", 1), ("ten times Miami", 10)):
        corpus, start = as_corpus(miami, copies), perf_counter()
        tag(corpus, MIAMI)
        rates[name] = copies * words / (perf_counter() - start)
    start = perf_counter()
    by_lingua(miami)
    theirs = words / (perf_counter() - start)
    for name, rate in (rates | {"lingua": theirs}).items():
        print(f"{name:50} {rate:9,.0f} words a second, {rate / theirs:.1f} times lingua")


def main() -> None:
    miami = read_corpus(data_folder() / "miami/chat").conversations
    speeds(list(miami.values()))
    split = read_yaml(locate("configs/codeswitch/stream.yaml"))["data"]["init_args"]["split"]
    test = [miami[name] for name in split["test"]]
    train = [talk for name, talk in miami.items() if name not in split["val"] + split["test"]]
    show("Miami, by lingua", test, by_lingua(test), MIAMI)
    show("Miami, with no training", test, guess(test, MIAMI), MIAMI)
    show(f"Miami, from {len(train)} conversations", test, guess(test, MIAMI, train), MIAMI)

    siarad = list(read_corpus(data_folder() / "siarad/chat").conversations.values())
    test, train = siarad[::5], [talk for place, talk in enumerate(siarad) if place % 5]
    for taught in (train[:2], train):
        show(f"Siarad, from {len(taught)} conversations", test, guess(test, SIARAD, taught), SIARAD)
    for path in sys.argv[1:]:
        print("Frisian-Dutch, cross-validated:", tag(path, ("fy", "nl")).scores)


if __name__ == "__main__":
    main()
