"""Choose the boundaries to score: the paper's sample, or those that a table lists."""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from random import Random

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.corpora.files import Reading
from sociolect.corpora.tables import read_table, whole_number
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

PROTOCOLS = ("sampled", "every")  # in the order of a model's two switch logits
KEEP_UTTERANCE = 0.75
PER_UTTERANCE = 3
OTHERS_PER_SWITCH = 3
_PLACE = ("conversation", "utterance", "words")


def sample(
    every: Sequence[Boundary], random: Random, per_utterance: int = PER_UTTERANCE
) -> list[Boundary]:
    """Every switch, and three times as many other boundaries, all from monolingual utterances."""
    chosen = {boundary for boundary in every if boundary.switch}
    for utterance in _utterances(every):
        if not utterance[-1].mixed and random.random() < KEEP_UTTERANCE:
            others = [boundary for boundary in utterance if not boundary.switch]
            chosen.update(random.sample(others, min(per_utterance, len(others))))
    if all(boundary.switch for boundary in chosen):
        raise SociolectError(
            "data.protocol: a split has too few monolingual utterances to sample non-switches "
            "from. Pass --data.protocol=every."
        )
    return _thin([boundary for boundary in every if boundary in chosen], OTHERS_PER_SWITCH, random)


def chances(every: Sequence[Boundary], per_utterance: int = PER_UTTERANCE) -> list[float]:
    """Each boundary's chance of being in `sample`."""
    found = []
    for utterance in _utterances(every):
        others = max(per_utterance, sum(not boundary.switch for boundary in utterance))
        chance = 0 if utterance[-1].mixed else KEEP_UTTERANCE * per_utterance / others
        found += [(boundary.switch, chance) for boundary in utterance]
    wanted = OTHERS_PER_SWITCH * sum(bool(switch) for switch, _ in found)
    drawn = sum(chance for switch, chance in found if not switch)
    kept = wanted / drawn if drawn > wanted else 1
    return [1.0 if switch else kept * chance for switch, chance in found]


def balance(examples: Sequence[Boundary], random: Random) -> list[Boundary]:
    """Thin the non-switches until half of the examples are switches."""
    return _thin(examples, 1, random)


def _utterances(every: Sequence[Boundary]) -> Iterator[list[Boundary]]:
    return (list(group) for _, group in groupby(every, lambda b: (b.conversation, b.utterance)))


def _thin(examples: Sequence[Boundary], per_switch: int, random: Random) -> list[Boundary]:
    others = [index for index, boundary in enumerate(examples) if not boundary.switch]
    excess = len(others) - per_switch * (len(examples) - len(others))
    dropped = set(random.sample(others, max(0, excess)))
    return [boundary for index, boundary in enumerate(examples) if index not in dropped]


def read_points(path: Path, every: Sequence[Boundary], part: str) -> list[Boundary]:
    """The boundaries that a table names, in its order. Its `label` column, if any, wins.

    Args:
        path: A table with the columns `conversation`, `utterance` and `words`.
        every: All boundaries of the part of the corpus that the points must lie in.
        part: That part's name, for messages.
    """
    known = {(b.conversation.casefold(), b.utterance, b.words): b for b in every}
    conversations = {name for name, _, _ in known}
    points = []
    unlocated = relabelled = 0
    for line, row in read_table(path, _PLACE, Reading()):
        if not any(row[column] for column in _PLACE):
            unlocated += 1
            continue
        name = row["conversation"]
        utterance, words = (whole_number(path, line, row, column) for column in _PLACE[1:])
        if name.casefold() not in conversations:
            raise SociolectError.at(
                path, line, f'"{name}" is not a {part} conversation. Check data.split.'
            )
        if (point := known.get((name.casefold(), utterance, words))) is None:
            raise SociolectError.at(
                path, line, f'utterance {utterance} of "{name}" has no word {words}.'
            )
        if row.get("label"):
            if (label := whole_number(path, line, row, "label")) > 1:
                raise SociolectError.at(path, line, f"label is {label}, not 0 or 1.")
            relabelled += point.switch != bool(label)
            point = point._replace(switch=bool(label))
        points.append(point)
    if not points:
        raise SociolectError(f"{path}: no row names a boundary.")
    log.info(
        f"{path}: {len(points):,} points, {relabelled:,} of them labelled otherwise than in the "
        f"corpus. Skipped {unlocated:,} rows with no location."
    )
    return points
