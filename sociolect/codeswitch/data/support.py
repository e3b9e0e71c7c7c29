"""The people and conversations behind a switch model's scores, and the reasons to doubt those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from sociolect.about import About, corpus_title, language_title
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.parts import PARTS
from sociolect.evidence import (
    copy_warnings,
    counted,
    interval_warnings,
    people_and_conversations,
    people_warnings,
)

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


def about_boundaries(
    task: SwitchTask, corpus: str, part: str, examples: Sequence[Boundary], listed: bool
) -> About:
    """The corpus, its split, and how a part's examples were chosen; `listed` if by a table."""
    every, scored = task.every(part), support(task, examples)
    shares = [fmean(bool(boundary.switch) for boundary in own) for own in (examples, every)]
    talks, people = len(task.conversations), len(_words_by_person(task.conversations))
    sizes = [len(task.split[name]) for name in PARTS]
    name = "validation" if part == "val" else part
    chosen = "They are all the boundaries of those conversations."
    if len(examples) != len(every):
        chosen = (
            "They come from a fixed list"
            if listed
            else "They are a sample: every switch, and some other boundaries of utterances in one "
            "language"
        ) + f", so {shares[0]:.0%} are switches, against {shares[1]:.1%} in running speech."
    text = (
        f"It has {counted(talks, 'conversation')} among {counted(people, 'speaker')}, who switch "
        f"between {' and '.join(map(language_title, task.languages))}. The conversations were "
        "divided into {:,} for training, {:,} for validation and {:,} for the test. ".format(*sizes)
        + f"The scores are for {len(examples):,} {name} boundaries, from "
        f"{people_and_conversations(scored)}. {chosen}"
    )
    if not any(s.shared for talk in task.conversations.values() for s in talk.speakers.values()):
        text += " A person who is in several conversations counts as a speaker of each."
    figures = {"conversations": talks, "speakers": people} | {
        f"conversations for {purpose}": size
        for purpose, size in zip(("training", "validation", "the test"), sizes, strict=True)
    }
    return About(
        corpus_title(corpus),
        text,
        figures
        | {f"scored {unit}": count for unit, count in scored.items()}
        | {"scored boundaries": len(examples), "share of switches among those": shares[0]}
        | {"share of switches in running speech": shares[1]},
    )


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
