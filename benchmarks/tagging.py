"""Score the language tagger on the real corpora, and time it against `lingua`.

Usage, after `sociolect download miami` and `sociolect download siarad`:

    pip install lingua-language-detector
    python -m benchmarks.tagging [FAME.conllu [KILLKAN.conllu]]

FAME is the test file of the Universal Dependencies treebank UD_Frisian_Dutch-Fame, and KILLKAN
that of the Kichwa-Spanish Killkan corpus. It also fits the weights of the tags' confidences again.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from lingua import Language, LanguageDetector, LanguageDetectorBuilder

from benchmarks.measuring import seconds_taken
from sociolect import Conversation, Corpus, read_corpus, tag
from sociolect.arrays import Floats, Mask
from sociolect.corpora.downloads import data_folder
from sociolect.corpora.word_export import DOUBTFUL_CONFIDENCE
from sociolect.runs.recipes import read_recipe
from sociolect.tagging.confidence import TRAINED_CALIBRATION, UNTRAINED_CALIBRATION
from sociolect.tagging.encoding import encode
from sociolect.tagging.frequencies import public_frequencies
from sociolect.tagging.scores import score_tags
from sociolect.tagging.tag_origins import without_tags
from sociolect.tagging.tagger import Tagger

Conversations = Sequence[Conversation]
MIAMI_LANGUAGES = ("eng", "spa")
SIARAD_LANGUAGES = ("cym", "eng")
FAME_LANGUAGES = ("fy", "nl")
KILLKAN_LANGUAGES = ("qu", "es")


class TaggingErrors(NamedTuple):
    """For each word, the features that give its tag's confidence, and whether the tag is wrong."""

    features: Floats
    is_wrong: Mask


def build_tagger(languages: Sequence[str], training: Conversations) -> Tagger:
    """Build a tagger from the languages' public word frequencies and any tagged conversations."""
    frequencies_by_language = {}
    for language in languages:
        frequencies = public_frequencies(language)
        if frequencies:
            frequencies_by_language[language] = [frequencies]
    return Tagger(languages, frequencies_by_language, training)


def retag(
    conversations: Conversations, languages: Sequence[str], training: Conversations = ()
) -> Conversations:
    """Return the conversations with the tagger's tags in place of their own."""
    tagger = build_tagger(languages, training)
    return tagger.tag([without_tags(conversation) for conversation in conversations])


def tagging_errors(
    conversations: Conversations, languages: Sequence[str], training: Conversations = ()
) -> TaggingErrors:
    """Tag some conversations afresh, and compare each word's tag with the corpus's own."""
    tagger = build_tagger(languages, training)
    labels, features = tagger.guess(encode(map(without_tags, conversations), languages))
    true_labels = encode(conversations, languages).labels
    return TaggingErrors(features, is_wrong=labels != true_labels)


def print_confidence_weights(miami_train: Conversations, siarad_train: Conversations) -> None:
    """Fit and print the weights of the confidences, for an untrained tagger and a trained one."""
    untrained = tagging_errors(miami_train, MIAMI_LANGUAGES)
    weights = UNTRAINED_CALIBRATION.refitted_to(untrained.features, untrained.is_wrong).weights
    print("Weights with no training:", np.round(weights, 3))

    miami = tagging_errors(miami_train[2:], MIAMI_LANGUAGES, training=miami_train[:2])
    siarad = tagging_errors(siarad_train[2:14], SIARAD_LANGUAGES, training=siarad_train[:2])
    features = np.vstack([miami.features, siarad.features])
    is_wrong = np.hstack([miami.is_wrong, siarad.is_wrong])
    weights = TRAINED_CALIBRATION.refitted_to(features, is_wrong).weights
    print("Weights with training:", np.round(weights, 3))


def print_confidence_scores(miami_test: Conversations) -> None:
    """Print how well the untrained tagger's confidences, as shipped, point to its wrong tags."""
    features, is_wrong = tagging_errors(miami_test, MIAMI_LANGUAGES)
    error_probabilities = 1 - UNTRAINED_CALIBRATION.confidence(features)
    least_sure = np.argsort(-error_probabilities)[: len(is_wrong) // 20]
    share_in_least_sure = is_wrong[least_sure].sum() / is_wrong.sum()
    print(f"The least sure 5% hold {share_in_least_sure:.1%} of the wrong tags.")
    print(f"Wrong: {is_wrong.mean():.2%}; expected {error_probabilities.mean():.2%}.")

    is_doubtful = error_probabilities > 1 - DOUBTFUL_CONFIDENCE
    observed_share = is_wrong[is_doubtful].sum() / is_wrong.sum()
    expected_share = error_probabilities[is_doubtful].sum() / error_probabilities.sum()
    print(
        f"The doubtful {is_doubtful.mean():.1%} hold {observed_share:.1%} of them; "
        f"expected {expected_share:.1%}."
    )


def tag_with_lingua(conversations: Conversations) -> Conversations:
    """Return the conversations with each word tagged as English or Spanish by `lingua`."""
    detector = LanguageDetectorBuilder.from_languages(Language.ENGLISH, Language.SPANISH).build()
    tagged = []
    for conversation in conversations:
        utterances = [
            replace(utterance, languages=_lingua_tags(detector, utterance.words))
            for utterance in conversation.utterances
        ]
        tagged.append(replace(conversation, utterances=tuple(utterances)))
    return tagged


def _lingua_tags(detector: LanguageDetector, words: Sequence[str]) -> tuple[str, ...]:
    """Tag each word of an utterance with the language of the span in which it starts."""
    spans = detector.detect_multiple_languages_of(" ".join(words))
    tags = []
    start = 0
    for word in words:
        languages = [span.language for span in spans if span.start_index <= start < span.end_index]
        tags.append(languages[0].iso_code_639_3.name.lower() if languages else "")
        start += len(word) + 1
    return tuple(tags)


def print_scores(
    title: str, reference: Conversations, tagged: Conversations, languages: Sequence[str]
) -> None:
    """Print the accuracy and the switch F1 of some tags, against the reference's tags."""
    scores = score_tags(reference, tagged, languages)
    print(f"{title:50} accuracy {scores['accuracy']:.2%}, switch F1 {scores['switch_f1']:.1%}")


def untagged_copies(conversations: Conversations, n_copies: int) -> Corpus:
    """Build a corpus that holds each conversation several times, without its tags."""
    copies = {}
    for number in range(n_copies):
        for conversation in conversations:
            name = f"{conversation.id}-{number}"
            copies[name] = replace(without_tags(conversation), id=name)
    return Corpus(copies, Counter())


def print_speeds(miami: Conversations) -> None:
    """Print the words a second of `sociolect.tag` and of `lingua`.

    The first call of `tag` also loads the word frequencies.
    """
    n_words = sum(
        len(utterance.words) for conversation in miami for utterance in conversation.utterances
    )
    speeds = {}
    for title, n_copies in (("the first call", 1), ("Miami", 1), ("ten times Miami", 10)):
        corpus = untagged_copies(miami, n_copies)
        speeds[title] = n_copies * n_words / seconds_taken(partial(tag, corpus, MIAMI_LANGUAGES))
    speeds["lingua"] = n_words / seconds_taken(partial(tag_with_lingua, miami))
    for title, speed in speeds.items():
        ratio = speed / speeds["lingua"]
        print(f"{title:50} {speed:9,.0f} words a second, {ratio:.1f} times lingua")


def main(treebanks: Sequence[str]) -> None:
    """Print the speeds, and then the scores on Miami, Siarad and any treebanks that are given."""
    miami = read_corpus(data_folder() / "miami/chat").conversations
    print_speeds(list(miami.values()))

    split = read_recipe("configs/codeswitch/miami.yaml")["data"]["init_args"]["split"]
    held_out = split["val"] + split["test"]
    miami_test = [miami[name] for name in split["test"]]
    miami_train = [conversation for name, conversation in miami.items() if name not in held_out]
    miami_taggings = {
        "by lingua": tag_with_lingua(miami_test),
        "with no training": retag(miami_test, MIAMI_LANGUAGES),
        f"from {len(miami_train)} conversations": retag(miami_test, MIAMI_LANGUAGES, miami_train),
    }
    for title, tagged in miami_taggings.items():
        print_scores(f"Miami, {title}", miami_test, tagged, MIAMI_LANGUAGES)

    siarad = list(read_corpus(data_folder() / "siarad/chat").conversations.values())
    siarad_test = siarad[::5]
    siarad_train = [conversation for index, conversation in enumerate(siarad) if index % 5 != 0]
    print_confidence_weights(miami_train, siarad_train)
    print_confidence_scores(miami_test)
    for training in (siarad_train[:2], siarad_train):
        tagged = retag(siarad_test, SIARAD_LANGUAGES, training)
        title = f"Siarad, from {len(training)} conversations"
        print_scores(title, siarad_test, tagged, SIARAD_LANGUAGES)

    for path, languages in zip(treebanks, (FAME_LANGUAGES, KILLKAN_LANGUAGES), strict=False):
        print(languages, "cross-validated:", tag(path, languages).scores)


if __name__ == "__main__":
    main(sys.argv[1:])
