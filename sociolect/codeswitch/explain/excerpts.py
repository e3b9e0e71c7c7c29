"""Choose and store excerpts of validation data, so that a run's report needs no corpus."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora import Conversation
from sociolect.corpora.conversation import conversation_as_json, conversation_from_json
from sociolect.errors import SociolectError
from sociolect.folders import read_json
from sociolect.outputs import write_json

_N_EXCERPTS = 2
_EXCERPT_WORDS = 150


class Excerpt(NamedTuple):
    """An excerpt is a stretch of a conversation that a report shows.

    Attributes:
        conversation: The conversation from its start, which the model needs, to the excerpt's end.
        start: The index of the first word that is shown, among all the conversation's words.
        stop: The index after the last.
    """

    conversation: Conversation
    start: int
    stop: int


class _Candidate(NamedTuple):
    excerpt: Excerpt
    n_switches: int


def choose_excerpts(task: SwitchTask) -> list[Excerpt]:
    """Choose the excerpts with the most switches, each from a different validation conversation."""
    candidates = [
        _excerpt_with_most_switches(task.conversations[name], task.languages)
        for name in task.split["val"]
    ]
    candidates.sort(key=lambda candidate: -candidate.n_switches)
    return [candidate.excerpt for candidate in candidates[:_N_EXCERPTS]]


def _excerpt_with_most_switches(conversation: Conversation, languages: Sequence[str]) -> _Candidate:
    """Return the fixed-length excerpt of a conversation with the most switches, and their count.

    Only excerpts that begin at the start of an utterance are considered.
    """
    all_boundaries = boundaries(conversation, languages)
    n_words = len(all_boundaries)
    is_switch = [bool(boundary.switch) for boundary in all_boundaries]
    switches_before = list(accumulate(is_switch, initial=0))

    def count_switches(start: int) -> int:
        stop = min(start + _EXCERPT_WORDS, n_words)
        return switches_before[stop] - switches_before[start]

    utterance_starts = [
        index for index, boundary in enumerate(all_boundaries) if boundary.words == 1
    ]
    start = max(utterance_starts, key=count_switches)
    stop = min(start + _EXCERPT_WORDS, n_words)
    next_word = min(stop, n_words - 1)  # is kept too, because it decides the last label
    shortened = _without_later_utterances(conversation, all_boundaries[next_word].utterance)
    return _Candidate(Excerpt(shortened, start, stop), count_switches(start))


def _without_later_utterances(conversation: Conversation, last_utterance: int) -> Conversation:
    """Cut a conversation after an utterance, and drop the annotations, which no model reads."""
    utterances = tuple(
        replace(utterance, annotations={}, word_annotations={})
        for utterance in conversation.utterances
        if utterance.number <= last_utterance
    )
    return replace(conversation, utterances=utterances, guessed_notes=())


def write_excerpts(path: Path, excerpts: list[Excerpt]) -> None:
    """Write to a JSON file the conversation excerpts that a switch model's report will show."""
    records = [
        {"talk": conversation_as_json(conversation), "start": start, "stop": stop}
        for conversation, start, stop in excerpts
    ]
    write_json(path, {"excerpts": records})


def read_excerpts(path: Path) -> list[Excerpt]:
    """Read a report's conversation excerpts from the JSON file that `write_excerpts` wrote."""
    try:
        return [
            Excerpt(conversation_from_json(record["talk"]), record["start"], record["stop"])
            for record in read_json(path)["excerpts"]
        ]
    except (KeyError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
