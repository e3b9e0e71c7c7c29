"""The paper's sampled protocol: every switch, and some boundaries that are not."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.errors import SociolectError

PROTOCOLS = ("sampled", "every")  # in the order of a model's two switch logits
KEEP_UTTERANCE = 0.75
PER_UTTERANCE = 3
OTHERS_PER_SWITCH = 3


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
