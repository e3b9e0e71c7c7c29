"""A corpus made ready for the switch task, whatever model reads it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal

from sociolect.codeswitch.data.boundaries import (
    Boundary,
    boundaries,
)
from sociolect.codeswitch.data.lexicon import Lexicon, out_of_fold
from sociolect.codeswitch.data.points import read_points
from sociolect.codeswitch.data.sampling import PER_UTTERANCE, chances, sample
from sociolect.codeswitch.data.splits import Split, split_conversations
from sociolect.corpora import Conversation
from sociolect.corpora.copies import originals_of
from sociolect.corpora.languages import choose_languages, language_counts
from sociolect.errors import SociolectError, listed

log = logging.getLogger(__name__)

Protocol = Literal["sampled", "every"]


class SwitchTask:
    """The language pair, the split, and each part's labelled boundaries.

    Args:
        conversations: The corpus. Its talk without language tags is left out, and counted.
        languages: The pair; by default, the two most used.
        split: The names of the conversations in some parts.
        per_utterance: How many non-switches the sampled protocol draws from an utterance.
        stored: The split that a run was trained with, if one is being evaluated or resumed.

    Attributes:
        originals: For each conversation, the first that it is a copy of, or else itself.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        languages: Sequence[str] | None = None,
        split: Mapping[str, Sequence[str]] | None = None,
        per_utterance: int = PER_UTTERANCE,
        stored: Split | None = None,
    ) -> None:
        self.per_utterance = per_utterance
        counts = language_counts(conversations.values())
        self.languages = choose_languages(counts, languages, "data.languages")
        if len(self.languages) < 2:
            raise SociolectError(
                "data.corpus has no switches to learn from: its words are tagged "
                f"{''.join(self.languages) or 'with no language'} only. "
                "sociolect tag gives each word a language; or mark them, as casa@s:spa."
            )
        self.conversations = _tagged_talk(conversations)
        # Lists may name an untagged conversation. Dealing must not count on one.
        divided = conversations if split or stored else self.conversations
        self.originals = originals_of(self.conversations.values())
        parts = split_conversations(divided, self.languages, split, stored, self.originals)
        self.split = {p: [n for n in own if n in self.conversations] for p, own in parts.items()}

    def every(self, part: str) -> list[Boundary]:
        """All boundaries of `train`, `val` or `test`."""
        names = self.split[part]
        if not names:
            raise SociolectError(
                f"data.split: the {part} split is empty. Each of train, val and test needs a "
                f"tagged conversation, and the corpus has {len(self.conversations)}."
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
        whole, without_each = self._lexicons
        return without_each.get(name, whole)

    @property
    def lexicon(self) -> Lexicon:
        """The lexicon of all the training conversations."""
        return self._lexicons[0]

    @cached_property
    def _lexicons(self) -> tuple[Lexicon, dict[str, Lexicon]]:
        return out_of_fold([self.conversations[n] for n in self.split["train"]], self.languages)


def _tagged_talk(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """The conversations without their untagged utterances, which would pass for monolingual."""
    kept, untagged, utterances = {}, [], 0
    for name, talk in conversations.items():
        if tagged := tuple(said for said in talk.utterances if any(said.languages)):
            kept[name] = replace(talk, utterances=tagged)
            utterances += len(talk.utterances) - len(tagged)
        else:
            untagged.append(name)
    if untagged:
        log.warning(
            f"Left out {len(untagged):,} conversations with no language tags: {listed(untagged)}."
        )
    if utterances:
        log.warning(f"Left out {utterances:,} untagged utterances of tagged conversations.")
    # CHAT gives every unmarked word the default language, so an unmarked file looks tagged.
    if uniform := [name for name, talk in kept.items() if len(language_counts([talk])) == 1]:
        log.warning(
            f"In {len(uniform):,} conversations every word has the same tag: {listed(uniform)}. "
            "They count as monolingual. If nobody has tagged them, take them out of the corpus."
        )
    return kept
