"""The text that the window model reads to score one boundary."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.phrases import (
    END_OF_TURN,
    END_OF_UTTERANCE,
    PHRASE_WORDS,
    Passage,
    Phrase,
)
from sociolect.codeswitch.data.prompts import Prompter
from sociolect.corpora import Conversation, Utterance


class Window(NamedTuple):
    """A boundary, the prompt about the speakers in view, and the dialogue up to the boundary."""

    boundary: Boundary
    prompt: Passage
    dialogue: Passage


def without(window: Window, phrase: Phrase) -> Window:
    """A window with one of its phrases cut out of the text."""
    if phrase.attribute:
        return window._replace(prompt=window.prompt.without(phrase))
    return window._replace(dialogue=window.dialogue.without(phrase))


class Windows:
    """Cuts windows from conversations.

    Args:
        conversations: Conversations by id.
        context: How many earlier utterances a window holds.
        prompter: Writes the prompts. Without it, markers separate unnamed utterances.
        max_words: The most words that a window holds; the oldest go first.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        context: int,
        prompter: Prompter | None,
        max_words: int = 512,
    ) -> None:
        self.conversations = conversations
        self.context = context
        self.prompter = prompter
        self.max_words = max_words
        self._places = {name: _speaking_order(c) for name, c in conversations.items()}
        self._prompts: dict[tuple[str, frozenset[str]], Passage] = {}

    def __getitem__(self, boundary: Boundary) -> Window:
        shown = self._shown(boundary)
        speakers = frozenset(utterance.speaker for utterance, _ in shown)
        return Window(
            boundary, self._prompt(boundary.conversation, speakers), self._dialogue(shown)
        )

    def _shown(self, boundary: Boundary) -> list[tuple[Utterance, range]]:
        """The utterances in view, each with the indices of its words that are."""
        utterances = self.conversations[boundary.conversation].utterances
        last = bisect_left(utterances, boundary.utterance, key=lambda u: u.number)
        shown, room = [], self.max_words
        for index in range(last, max(0, last - self.context) - 1, -1):
            past = boundary.words if index == last else len(utterances[index].words)
            shown.append((utterances[index], range(max(0, past - room), past)))
            if (room := room - past) <= 0:
                break
        return shown[::-1]

    def _prompt(self, name: str, codes: frozenset[str]) -> Passage:
        if self.prompter is None:
            return Passage()
        if (name, codes) not in self._prompts:
            speakers, places = self.conversations[name].speakers, self._places[name]
            self._prompts[name, codes] = self.prompter({places[c]: speakers[c] for c in codes})
        return self._prompts[name, codes]

    def _dialogue(self, shown: Sequence[tuple[Utterance, range]]) -> Passage:
        text, phrases, previous = "", [], None
        for utterance, kept in shown:
            speaker = utterance.speaker
            if self.prompter:
                text += f" {speaker}: " if previous else f"{speaker}: "
            elif previous:
                text += f" {END_OF_UTTERANCE if speaker == previous else END_OF_TURN} "
            words = utterance.words[kept.start : kept.stop]
            starts = list(accumulate((len(word) + 1 for word in words), initial=len(text)))
            ends = [start - 1 for start in starts[min(PHRASE_WORDS, len(words)) :]]
            phrases += [
                Phrase(start, end, speaker, utterance=utterance.number, position=index + 1)
                for start, end, index in zip(starts, ends, kept, strict=False)
            ]
            text += " ".join(words)
            previous = speaker
        return Passage(text, tuple(phrases))


def _speaking_order(conversation: Conversation) -> dict[str, int]:
    codes = dict.fromkeys(utterance.speaker for utterance in conversation.utterances)
    return {code: place for place, code in enumerate(codes)}
