"""A corpus made ready for the switch task, whatever model reads it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal

from sociolect.codeswitch.boundaries import Boundary, boundaries, choose_languages, language_counts
from sociolect.codeswitch.lexicon import Lexicon, out_of_fold
from sociolect.codeswitch.points import read_points
from sociolect.codeswitch.sampling import PER_UTTERANCE, chances, sample
from sociolect.codeswitch.splits import split_conversations
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError

Protocol = Literal["sampled", "every"]


class SwitchTask:
    """The language pair, the split, and each part's labelled boundaries."""

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        languages: Sequence[str] | None = None,
        split: Mapping[str, Sequence[str]] | None = None,
        per_utterance: int = PER_UTTERANCE,
    ) -> None:
        self.per_utterance = per_utterance
        self.conversations = conversations
        counts = language_counts(conversations.values())
        self.languages = choose_languages(counts, languages, "data.languages")
        if len(self.languages) < 2:
            raise SociolectError(
                "data.corpus has no switches to learn from: its words are tagged "
                f"{''.join(self.languages) or 'with no language'} only. "
                "Tag the other language's words, in a language column or as casa@s:spa."
            )
        self.split = split_conversations(conversations, self.languages, split)

    def every(self, part: str) -> list[Boundary]:
        """All boundaries of `train`, `val` or `test`."""
        names = self.split[part]
        if not names:
            raise SociolectError(
                f"data.split: the {part} split is empty. Each of train, val and test needs a "
                f"conversation, and the corpus has {len(self.conversations)}."
            )
        found = [b for name in names for b in boundaries(self.conversations[name], self.languages)]
        if not any(boundary.switch for boundary in found):
            raise SociolectError(
                f"data.corpus has no switches between {' and '.join(self.languages)} in its "
                f"{part} split. Check data.languages and data.split."
            )
        return found

    def evaluation(self, part: str, protocol: Protocol, points: Path | None) -> list[Boundary]:
        """The boundaries that a part is scored on. They don't depend on a run's seed."""
        every = self.every(part)
        if points:
            return read_points(points, every, part)
        return sample(every, Random(0), self.per_utterance) if protocol == "sampled" else every

    def chances(self, part: str) -> list[float]:
        """For each of a part's boundaries, its chance of being sampled."""
        return chances(self.every(part), self.per_utterance)

    def lexicon_for(self, name: str) -> Lexicon:
        """A lexicon of training conversations that doesn't hold this one."""
        return self._folds[name] if name in self.split["train"] else self.lexicon

    @cached_property
    def lexicon(self) -> Lexicon:
        """That of all the training conversations."""
        return Lexicon.count(self._training, self.languages)

    @cached_property
    def _folds(self) -> dict[str, Lexicon]:
        return out_of_fold(self._training, self.languages)

    @property
    def _training(self) -> list[Conversation]:
        return [self.conversations[name] for name in self.split["train"]]
