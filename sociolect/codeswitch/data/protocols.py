"""Choose the word boundaries to score: the switches with sampled non-switches, or a table's.

The sampling is that of Ostapenko et al. (2022).
"""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from random import Random

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.corpora.files import Reading
from sociolect.corpora.tables import read_table, whole_number
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

PROTOCOLS = ("sampled", "every")  # in the order of a model's two switch logits
NON_SWITCHES_PER_UTTERANCE = 3  # non-switches that are drawn from a monolingual utterance
NON_SWITCHES_PER_SWITCH = 3  # the most non-switches that a sample has for each switch
_UTTERANCE_PROBABILITY = 0.75  # that a monolingual utterance is drawn from
_PLACE_COLUMNS = ("conversation", "utterance", "words")


def sample_boundaries(
    every: Sequence[Boundary], random: Random, per_utterance: int = NON_SWITCHES_PER_UTTERANCE
) -> list[Boundary]:
    """Return every code-switch, and a random sample of up to three times as many non-switches.

    Both are word boundaries. The non-switches are drawn only from monolingual utterances.

    Args:
        every: All the boundaries, in the corpus's order. The sample keeps that order.
        random: The source of the random draws.
        per_utterance: How many non-switches to draw from an utterance.
    """
    chosen = {boundary for boundary in every if boundary.switch}
    for utterance in _group_by_utterance(every):
        if _is_monolingual(utterance) and random.random() < _UTTERANCE_PROBABILITY:
            non_switches = [boundary for boundary in utterance if not boundary.switch]
            chosen.update(random.sample(non_switches, min(per_utterance, len(non_switches))))
    if all(boundary.switch for boundary in chosen):
        raise SociolectError(
            "data.protocol: a split has too few monolingual utterances to sample non-switches "
            "from. Pass --data.protocol=every."
        )
    in_order = [boundary for boundary in every if boundary in chosen]
    return _downsample_non_switches(in_order, random, per_switch=NON_SWITCHES_PER_SWITCH)


def sampling_probabilities(
    every: Sequence[Boundary], per_utterance: int = NON_SWITCHES_PER_UTTERANCE
) -> list[float]:
    """Return each word boundary's probability of being sampled by `sample_boundaries`.

    A switch's is 1. `every` has all the boundaries in the corpus's order, and `per_utterance` is
    how many non-switches are drawn from a monolingual utterance.
    """
    draw_probabilities = []  # for a non-switch, before downsampling
    for utterance in _group_by_utterance(every):
        probability = 0.0
        if _is_monolingual(utterance):
            n_non_switches = sum(not boundary.switch for boundary in utterance)
            probability = (
                _UTTERANCE_PROBABILITY * per_utterance / max(per_utterance, n_non_switches)
            )
        draw_probabilities += [probability] * len(utterance)

    max_non_switches = NON_SWITCHES_PER_SWITCH * sum(bool(boundary.switch) for boundary in every)
    expected_non_switches = sum(
        probability
        for boundary, probability in zip(every, draw_probabilities, strict=True)
        if not boundary.switch
    )
    share_kept = 1.0
    if expected_non_switches > max_non_switches:
        share_kept = max_non_switches / expected_non_switches
    return [
        1.0 if boundary.switch else share_kept * probability
        for boundary, probability in zip(every, draw_probabilities, strict=True)
    ]


def balance_switches(examples: Sequence[Boundary], random: Random) -> list[Boundary]:
    """Drop random non-switches until half of the examples are switches."""
    return _downsample_non_switches(examples, random, per_switch=1)


def _group_by_utterance(boundaries: Sequence[Boundary]) -> Iterator[list[Boundary]]:
    for _, group in groupby(boundaries, attrgetter("conversation", "utterance")):
        yield list(group)


def _is_monolingual(utterance: Sequence[Boundary]) -> bool:
    return not utterance[-1].mixed


def _downsample_non_switches(
    examples: Sequence[Boundary], random: Random, per_switch: int
) -> list[Boundary]:
    """Drop random non-switches until at most `per_switch` are left for each switch."""
    non_switch_indices = [index for index, boundary in enumerate(examples) if not boundary.switch]
    n_switches = len(examples) - len(non_switch_indices)
    n_excess = max(0, len(non_switch_indices) - per_switch * n_switches)
    dropped = set(random.sample(non_switch_indices, n_excess))
    return [boundary for index, boundary in enumerate(examples) if index not in dropped]


def read_listed_boundaries(path: Path, every: Sequence[Boundary], part: str) -> list[Boundary]:
    """Read a table file that lists word boundaries to use as examples, and return them in order.

    If the table has a `label` column, its labels replace the corpus's.

    Args:
        path: A table with the columns `conversation`, `utterance` and `words`.
        every: All boundaries of the train, val or test split that the listed ones must lie in.
        part: That split's name, for messages.
    """
    boundary_at = {
        (boundary.conversation.casefold(), boundary.utterance, boundary.words): boundary
        for boundary in every
    }
    conversation_names = {name for name, _, _ in boundary_at}
    points = []
    n_unlocated = 0
    n_relabelled = 0
    for line, row in read_table(path, _PLACE_COLUMNS, Reading()):
        if not any(row[column] for column in _PLACE_COLUMNS):
            n_unlocated += 1
            continue
        name = row["conversation"]
        utterance = whole_number(path, line, row, "utterance")
        words = whole_number(path, line, row, "words")
        if name.casefold() not in conversation_names:
            raise SociolectError.at(
                path, line, f'"{name}" is not a {part} conversation. Check data.split.'
            )
        point = boundary_at.get((name.casefold(), utterance, words))
        if point is None:
            raise SociolectError.at(
                path, line, f'utterance {utterance} of "{name}" has no word {words}.'
            )
        if row.get("label"):
            label = whole_number(path, line, row, "label")
            if label > 1:
                raise SociolectError.at(path, line, f"label is {label}, not 0 or 1.")
            if point.switch != bool(label):
                n_relabelled += 1
            point = point._replace(switch=bool(label))
        points.append(point)
    if not points:
        raise SociolectError(f"{path}: no row names a boundary.")
    log.info(
        f"{path}: {len(points):,} points, {n_relabelled:,} of them labelled otherwise than in the "
        f"corpus. Skipped {n_unlocated:,} rows with no location."
    )
    return points
