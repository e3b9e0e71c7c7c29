"""Score the tagger by accuracy and switch F1, and cross-validate it on tagged conversations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Ints, in_batches
from sociolect.corpora import Conversation
from sociolect.tagging.confidence import TRAINED_CALIBRATION, Calibration
from sociolect.tagging.encoding import UNTAGGED, encode
from sociolect.tagging.frequencies import Frequencies
from sociolect.tagging.tag_origins import without_tags
from sociolect.tagging.tagger import Tagger

_N_FOLDS = 5
_MIN_SWITCHES = 100  # with fewer, the F1's 95% interval is wider than about 8 points each way


class CrossValidation(NamedTuple):
    """The result of cross-validating the tagger.

    Attributes:
        scores: As `score_tags` returns them, or empty if there was too little to score.
        warnings: A sentence for each reason to doubt the scores.
        calibration: The model of confidences that fits the held-out guesses.
    """

    scores: dict[str, float]
    warnings: list[str]
    calibration: Calibration


def score_tags(
    gold: Sequence[Conversation], predicted: Sequence[Conversation], languages: Sequence[str]
) -> dict[str, float]:
    """Score predicted language tags against the gold tags of the same words.

    Returns:
        The numbers of `conversations`, of `words` whose gold tag is exactly one of the languages,
        and of gold `switches`. With any such words there is an `accuracy`, and with any switches a
        `switch_f1`.
    """
    return _score_labels(gold, encode(predicted, languages).labels, languages)


def _score_labels(
    gold: Sequence[Conversation], predicted_labels: Ints, languages: Sequence[str]
) -> dict[str, float]:
    """Return the word accuracy, switch F1 and counts for predicted language indices.

    The keys are those of `score_tags`.
    """
    n_languages = len(languages)
    gold_labels = encode(gold, languages).labels
    predicted_labels = np.where(gold_labels == UNTAGGED, UNTAGGED, predicted_labels)
    word_counts = [
        sum(len(utterance.words) for utterance in conversation.utterances) for conversation in gold
    ]
    conversation_ids = np.repeat(np.arange(len(gold)), word_counts)
    gold_switches = _switch_indices(gold_labels, conversation_ids, n_languages)
    predicted_switches = _switch_indices(predicted_labels, conversation_ids, n_languages)
    is_unambiguous = (gold_labels != UNTAGGED) & (gold_labels < n_languages)

    scores: dict[str, float] = {
        "conversations": len(gold),
        "words": int(is_unambiguous.sum()),
        "switches": len(gold_switches),
    }
    if is_unambiguous.any():
        scores["accuracy"] = float((gold_labels == predicted_labels)[is_unambiguous].mean())
    if len(gold_switches):
        n_correct = len(np.intersect1d(gold_switches, predicted_switches))
        scores["switch_f1"] = 2 * n_correct / (len(gold_switches) + len(predicted_switches))
    return scores


def _switch_indices(labels: Ints, conversation_ids: Ints, n_languages: int) -> Ints:
    """Return the indices of the words whose language differs from the previous word's.

    Words with no single language are skipped, and no switch crosses between conversations.
    """
    unambiguous = np.flatnonzero((labels != UNTAGGED) & (labels < n_languages))
    previous = unambiguous[:-1]
    current = unambiguous[1:]
    is_same_conversation = conversation_ids[previous] == conversation_ids[current]
    switches: Ints = current[(labels[previous] != labels[current]) & is_same_conversation]
    return switches


def cross_validate(
    languages: Sequence[str],
    frequencies: Mapping[str, Sequence[Frequencies]],
    conversations: Sequence[Conversation],
) -> CrossValidation:
    """Score the tagger by five-fold cross-validation over tagged conversations.

    A single conversation is cut into five consecutive parts, which stand for conversations.
    """
    units = list(conversations)
    warnings = []
    if len(conversations) == 1:
        units = _cut_into_parts(conversations[0], _N_FOLDS)
        warnings.append("The scores come from one conversation, and may not hold for other people.")
    if len(units) < 2:
        too_little = "One tagged utterance is too little to score the tagger on."
        return CrossValidation(scores={}, warnings=[too_little], calibration=TRAINED_CALIBRATION)

    n_folds = min(_N_FOLDS, len(units))
    gold: list[Conversation] = []
    fold_guesses = []
    for fold in range(n_folds):
        held_out = units[fold::n_folds]
        training = [unit for index, unit in enumerate(units) if index % n_folds != fold]
        tagger = Tagger(languages, frequencies, training)
        fold_guesses.append(tagger.guess(encode(map(without_tags, held_out), languages)))
        gold += held_out
    predicted_labels = np.concatenate([guesses.labels for guesses in fold_guesses])
    features = np.concatenate([guesses.error_features for guesses in fold_guesses])

    gold_labels = encode(gold, languages).labels
    is_tagged = gold_labels != UNTAGGED
    is_wrong = predicted_labels != gold_labels
    calibration = TRAINED_CALIBRATION.refitted_to(features[is_tagged], is_wrong[is_tagged])

    scores = _score_labels(gold, predicted_labels, languages)
    scores["conversations"] = len(conversations)
    if scores["switches"] < _MIN_SWITCHES:
        warnings.append(
            f"The tagged conversations have {scores['switches']} switches, "
            "too few for a reliable switch F1."
        )
    return CrossValidation(scores, warnings, calibration)


def _cut_into_parts(conversation: Conversation, n_parts: int) -> list[Conversation]:
    """Cut a conversation into at most `n_parts` runs of consecutive utterances."""
    part_size = ceil(len(conversation.utterances) / n_parts)
    return [
        replace(conversation, utterances=tuple(utterances))
        for utterances in in_batches(conversation.utterances, part_size)
    ]
