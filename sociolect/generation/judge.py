"""Load from a style kit the classifiers and pivot words that score generated replies."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sociolect.errors import SociolectError
from sociolect.style.analysis import analyse
from sociolect.style.classifiers import Classifier
from sociolect.style.kit import StyleKit, build_kit, write_kit
from sociolect.style.replies import TRAIN, Replies
from sociolect.style.schemes import Scheme, Style
from sociolect.style.settings import Segmentation, StyleSettings

log = logging.getLogger(__name__)

# In order of preference. The first two are least like fastText, because they read word order.
_SECOND_CLASSIFIERS = ("lstm", "textcnn", "bow")
_REPLIES_PER_BATCH = 100_000


@dataclass(frozen=True)
class Judge:
    """The classifiers, pivot words and settings with which generated replies are scored.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style. A
    scheme is a way of labelling replies with styles, such as by the speaker's gender.

    Attributes:
        styles: The styles of the generator's scheme.
        pivot_sets: Pivot words by style code: first for those styles, then for the speaker
            scheme's.
        segmentation, punctuation: How a reply is split into words.
        replies_per_document: How many replies are pooled into a document for a classifier.
        classifier: The scheme's fastText classifier.
        speaker_classifier: The speaker scheme's fastText, if a style says who is speaking.
        speaker_labels: For each style, the label of its speakers in the speaker scheme.
        training_words: All the words of the training replies.
        second_classifier: The scheme's classifier that is least like fastText.
        second_name: That classifier's name.
    """

    styles: list[Style]
    pivot_sets: dict[str, set[str]]
    segmentation: Segmentation
    punctuation: bool | None
    replies_per_document: int
    classifier: Classifier
    speaker_classifier: Classifier | None
    speaker_labels: list[int]
    training_words: frozenset[str]
    second_classifier: Classifier | None
    second_name: str


def open_judge(folder: Path, replies: Replies, scheme: Scheme) -> Judge:
    """Load the classifiers and pivot words that score generated replies, from a style kit.

    A style kit is a folder of trained style classifiers, their key (pivot) words and their scores.
    If `folder` has no kit, one is built there first.

    Raises:
        SociolectError: If the kit was built from other replies, or lacks the scheme.
    """
    kit = _open_matching_kit(folder, replies, scheme)
    pivots = kit.pivots(scheme.name)
    speaker_scheme, speaker_labels = _find_speaker_scheme(kit, replies, scheme)
    speaker_classifier = None
    if speaker_scheme:
        pivots |= kit.pivots(speaker_scheme)
        speaker_classifier = kit.classifier(speaker_scheme, "fasttext")

    trained_names = kit.results.f1[scheme.name]
    second_name = next((name for name in _SECOND_CLASSIFIERS if name in trained_names), "")
    second_classifier = None
    if second_name:
        with torch.random.fork_rng(devices=[]):  # building a network draws its initial weights
            second_classifier = kit.classifier(scheme.name, second_name)

    return Judge(
        styles=scheme.styles,
        pivot_sets={code: {pivot.word for pivot in words} for code, words in pivots.items()},
        segmentation=replies.settings.segmentation,
        punctuation=replies.settings.punctuation,
        replies_per_document=kit.settings["data"]["pool"],
        classifier=kit.classifier(scheme.name, "fasttext"),
        speaker_classifier=speaker_classifier,
        speaker_labels=speaker_labels,
        training_words=_training_words(replies, scheme),
        second_classifier=second_classifier,
        second_name=second_name,
    )


def _open_matching_kit(folder: Path, replies: Replies, scheme: Scheme) -> StyleKit:
    """Open the folder of style classifiers (a style kit), building it first if it is missing.

    Raise if it was built from other replies, another split or other styles, or without fastText.
    """
    if not (folder / "kit.json").exists():
        log.info(
            f"{folder} has no style kit yet. Building the classifiers and pivots for the metrics."
        )
        fill = partial(_write_minimal_kit, replies, scheme)
        build_kit(folder, fill, keep=True, setting="data.kit")
    kit = StyleKit(folder)
    problem = kit.mismatch(replies, scheme)
    if not problem and "fasttext" not in kit.results.f1[scheme.name]:
        problem = "it was built without fasttext"
    if problem:
        raise SociolectError(
            f"data.kit: {folder} can't score these replies: {problem}.\n"
            "Name a folder that doesn't exist yet, and a kit that matches will be built there."
        )
    return kit


def _write_minimal_kit(replies: Replies, scheme: Scheme, folder: Path) -> None:
    """Train and save only the style classifiers and pivot words needed to score generated text.

    For an attribute with two values, all three ways of labelling styles (speaker, unordered pair,
    ordered pair) are included, so that several recipes can share the folder.
    """
    settings = StyleSettings(replies.settings, classifiers=["fasttext"], permutations=0)
    if len(replies.values) > 2:
        settings.schemes = ["speaker", scheme.kind]
    write_kit(analyse(settings, replies=replies), folder)


def _training_words(replies: Replies, scheme: Scheme) -> frozenset[str]:
    """Return the set of words in the training replies that have a style label."""
    rows = scheme.rows(replies, TRAIN)
    words: set[str] = set()
    for batch in np.array_split(rows, 1 + len(rows) // _REPLIES_PER_BATCH):
        words.update(" ".join(replies.text(batch)).split())
    return frozenset(words)


def _find_speaker_scheme(
    kit: StyleKit, replies: Replies, scheme: Scheme
) -> tuple[str | None, list[int]]:
    """Find the saved style labels that depend on the speaker alone, and map `scheme` onto them.

    A scheme is a way to label replies: `4-way` by speaker and listener, `2-way` by speaker alone.
    `kit` is a saved style analysis, with classifiers for several schemes.

    Returns:
        The name of the speaker-only scheme, and the label in it of each style of `scheme`: "woman
        to man" gets the label of "female". It is `(None, [])` if `kit` has no speaker-only scheme,
        or if the styles don't say who is speaking.
    """
    if scheme.kind == "unordered pair":
        return None, []
    rows = scheme.rows(replies)
    _, first_of_each_style = np.unique(scheme.label[rows], return_index=True)
    speaker_values = replies.speaker_value[rows[first_of_each_style]]
    speaker_groups = [replies.values[value] for value in speaker_values]
    for name, styles in kit.schemes.items():
        codes = [style.code for style in styles]
        if set(speaker_groups) <= set(codes):
            return name, [codes.index(group) for group in speaker_groups]
    log.warning(f"{kit.folder} has no speaker scheme for these styles, so ACC-2 is undefined.")
    return None, []
