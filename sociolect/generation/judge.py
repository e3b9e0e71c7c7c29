"""The judge of generated replies: the parts of a kit that fit the generator's data."""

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

_SECOND = ("lstm", "textcnn", "bow")  # the first two read word order
_AT_ONCE = 100_000  # replies


@dataclass(frozen=True)
class Judge:
    """Lists have an entry for each style of the scheme.

    Attributes:
        sources: Pivots by their style's code: the scheme's, and then the speaker scheme's.
        classifier: The scheme's fastText.
        speaker_classifier: The speaker scheme's, if a style tells who speaks.
        speakers: Each style's label in the speaker scheme.
        known: The words of the training replies.
        second, second_name: The scheme's classifier that is least like fastText, and its name.
    """

    styles: list[Style]
    sources: dict[str, set[str]]
    segmentation: Segmentation
    pool: int
    classifier: Classifier
    speaker_classifier: Classifier | None
    speakers: list[int]
    punctuation: bool | None = None
    known: frozenset[str] = frozenset()
    second: Classifier | None = None
    second_name: str = ""


def open_judge(folder: Path, replies: Replies, scheme: Scheme) -> Judge:
    """Open the kit in a folder, after building it if it isn't there.

    Raises:
        SociolectError: If it is of other replies, or lacks the scheme.
    """
    if not (folder / "kit.json").exists():
        log.info(
            f"{folder} has no style kit yet. Building the classifiers and pivots for the metrics."
        )
        build_kit(folder, partial(_fill, replies, scheme), keep=True, setting="data.kit")
    kit = StyleKit(folder)
    problem = kit.mismatch(replies, scheme)
    if not problem and "fasttext" not in kit.results.f1[scheme.name]:
        problem = "it was built without fasttext"
    if problem:
        raise SociolectError(
            f"data.kit: {folder} can't judge these replies: {problem}.\n"
            "Name a folder that doesn't exist yet, and a kit that matches will be built there."
        )
    name, speakers = _speakers(kit, replies, scheme)
    pivots = kit.pivots(scheme.name) | (kit.pivots(name) if name else {})
    second_name = next((one for one in _SECOND if one in kit.results.f1[scheme.name]), "")
    with torch.random.fork_rng(devices=[]):  # making a network draws its first weights
        second = kit.classifier(scheme.name, second_name) if second_name else None
    return Judge(
        scheme.styles,
        {code: {pivot.word for pivot in own} for code, own in pivots.items()},
        replies.settings.segmentation,
        kit.settings["data"]["pool"],
        kit.classifier(scheme.name),
        kit.classifier(name) if name else None,
        speakers,
        replies.settings.punctuation,
        _training_words(replies, scheme),
        second,
        second_name,
    )


def _training_words(replies: Replies, scheme: Scheme) -> frozenset[str]:
    rows = scheme.rows(replies, TRAIN)
    words: set[str] = set()
    for part in np.array_split(rows, 1 + len(rows) // _AT_ONCE):
        words.update(" ".join(replies.text(part)).split())
    return frozenset(words)


def _fill(replies: Replies, scheme: Scheme, folder: Path) -> None:
    """Write a judge's kit. With two values it has all three schemes, so recipes can share it."""
    settings = StyleSettings(replies.settings, classifiers=["fasttext"], permutations=0)
    if len(replies.values) > 2:
        settings.schemes = ["speaker", scheme.kind]
    write_kit(analyse(settings, replies=replies), folder)


def _speakers(kit: StyleKit, replies: Replies, scheme: Scheme) -> tuple[str | None, list[int]]:
    """The speaker scheme's name, and each style's label in it."""
    if scheme.kind == "unordered pair":
        return None, []
    rows = scheme.rows(replies)
    first = rows[np.unique(scheme.label[rows], return_index=True)[1]]
    values = [replies.values[value] for value in replies.speaker_value[first]]
    for name, styles in kit.schemes.items():
        codes = [style.code for style in styles]
        if set(values) <= set(codes):
            return name, [codes.index(value) for value in values]
    log.warning(f"{kit.folder} has no speaker scheme for these styles, so ACC-2 is undefined.")
    return None, []
