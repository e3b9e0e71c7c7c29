"""Stretches of held-out talk that a run keeps, so that its report needs no corpus."""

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

_EXCERPTS, _WORDS = 2, 150


class Excerpt(NamedTuple):
    """A conversation as far as the excerpt's end, and which of its words are shown."""

    talk: Conversation
    start: int
    stop: int


def choose_excerpts(task: SwitchTask) -> list[Excerpt]:
    """The stretches with the most switches, each from another validation conversation."""
    found = [_busiest(task.conversations[name], task.languages) for name in task.split["val"]]
    return [excerpt for _, excerpt in sorted(found, key=lambda one: -one[0])[:_EXCERPTS]]


def _busiest(talk: Conversation, languages: list[str]) -> tuple[int, Excerpt]:
    every = boundaries(talk, languages)
    before = list(accumulate((bool(boundary.switch) for boundary in every), initial=0))
    spans = [(n, min(n + _WORDS, len(every))) for n, b in enumerate(every) if b.words == 1]
    start, stop = max(spans, key=lambda span: before[span[1]] - before[span[0]])
    last = every[min(stop, len(every) - 1)].utterance  # the next word settles the last label
    said = (replace(u, annotations={}, word_annotations={}) for u in talk.utterances)
    heard = replace(talk, utterances=tuple(u for u in said if u.number <= last), guessed_notes=())
    return before[stop] - before[start], Excerpt(heard, start, stop)


def write_excerpts(path: Path, excerpts: list[Excerpt]) -> None:
    """Write some excerpts as JSON."""
    stored = [one._asdict() | {"talk": conversation_as_json(one.talk)} for one in excerpts]
    write_json(path, {"excerpts": stored})


def read_excerpts(path: Path) -> list[Excerpt]:
    """The excerpts that `write_excerpts` wrote."""
    try:
        stored = read_json(path)["excerpts"]
        return [Excerpt(**one | {"talk": conversation_from_json(one["talk"])}) for one in stored]
    except (KeyError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error
