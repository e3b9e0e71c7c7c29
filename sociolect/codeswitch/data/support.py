"""The people and conversations behind a switch model's scores, and the reasons to doubt those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.evidence import copy_warnings, interval_warnings, people_warnings

_Person = tuple[str, str]


def support(task: SwitchTask, examples: Iterable[Boundary]) -> dict[str, int]:
    """How many speakers and conversations some boundaries come from. Copies count once."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for boundary in examples:
        numbers[boundary.conversation].add(boundary.utterance)
    names = {task.originals[name]: name for name in numbers}.values()
    people = {
        _person(talk, said.speaker)
        for talk in map(task.conversations.__getitem__, names)
        for said in talk.utterances
        if said.number in numbers[talk.id]
    }
    return {"speakers": len(people), "conversations": len(names)}


def switch_warnings(task: SwitchTask, part: str, scored: Iterable[str]) -> list[str]:
    """The reasons to doubt the scores on a part, of which some conversations are scored."""
    parts: dict[str, set[str]] = defaultdict(set)
    for own, names in task.split.items():
        for name in names:
            parts[task.originals[name]].add(own)
    amounts = _words_by_person({name: task.conversations[name] for name in parts})
    copies = len(task.originals) - len(set(task.originals.values()))
    return [
        *people_warnings("speakers", "words", {"the corpus": list(amounts.values())}),
        *interval_warnings(len({task.originals[name] for name in scored}), part),
        *copy_warnings(copies, len(task.originals), any(len(own) > 1 for own in parts.values())),
    ]


def _words_by_person(talks: Mapping[str, Conversation]) -> Counter[_Person]:
    amounts: Counter[_Person] = Counter()
    for talk in talks.values():
        for said in talk.utterances:
            amounts[_person(talk, said.speaker)] += len(said.words)
    return amounts


def _person(talk: Conversation, code: str) -> _Person:
    """Who a code stands for. With another gender or age, an id is another person's."""
    if (speaker := talk.speakers.get(code)) and speaker.shared and code != UNKNOWN:
        return f"{speaker.attributes.get('gender')} {speaker.attributes.get('age')}", code
    return talk.id, code
