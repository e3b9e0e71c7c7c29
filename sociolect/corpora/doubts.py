"""The reasons to doubt a corpus as it was read. Every result that rests on it repeats them."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import chain

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.languages import is_language, language_among, languages_used
from sociolect.corpora.model_labels import labels_by_model
from sociolect.errors import counted, listed

_MANY_GUESSED = 0.02  # of the words
_RARER, _ALIKE = 10, 0.75  # a slip is so many times rarer than the tag that was meant


class Doubts:
    """Takes a corpus's conversations one by one.

    Attributes:
        guessed: How many of the language tags a model gave.
    """

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self.guessed = self._words = 0
        self._tags: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()
        self._labels: Counter[str] = Counter()
        for talk in conversations:
            self.add(talk)

    def add(self, conversation: Conversation) -> None:
        """Take the next conversation."""
        if conversation.guessed_notes:
            self._notes.update(conversation.guessed_notes)
        for utterance in conversation.utterances:
            self._words += len(utterance.words)
            if utterance.confidences:
                pairs = zip(utterance.languages, utterance.confidences, strict=True)
                self.guessed += sum(
                    1 for tag, confidence in pairs if tag and confidence is not None
                )
            if utterance.annotations or utterance.word_annotations:
                for name, _ in labels_by_model(utterance):
                    self._labels[name] += 1
        tagged = [u.languages for u in conversation.utterances if any(u.languages)]
        if tagged:
            self._tags.update(chain.from_iterable(tagged))

    def warnings(self) -> list[str]:
        """A sentence for each reason."""
        return [*self.of_tags(), *self.of_words(), *self.of_labels()]

    def of_labels(self) -> list[str]:
        """Say so if a model gave some of an annotation's labels."""
        return [
            f"A model gave {counted(count, 'label')} of {name}, so they are model-labelled, and "
            "each result on them includes its errors, and any bias of its prompts."
            for name, count in self._labels.items()
        ]

    def of_tags(self) -> list[str]:
        """Say so if a model gave some tags, or if one looks mistyped."""
        tags, found = self._tags - Counter({"": self._tags[""]}), []
        if self.guessed:
            found.append(
                f"A model gave {self.guessed:,} of the corpus's {tags.total():,} language tags, so "
                "its switches are model-labelled, and each result includes the tagger's errors."
            )
        main = tuple(languages_used(tags)[:2])
        for tag, count in tags.most_common():
            others = () if language_among(tag, main) or not is_language(tag) else main
            for meant in (m for m in others if tags[m] >= _RARER * count and _is_slip(tag, m)):
                found.append(
                    f'The tag "{tag}", on {counted(count, "word")}, may be a slip for "{meant}". '
                    "It counts as another language."
                )
        return found

    def of_words(self) -> list[str]:
        """Say so if many words were left out as notes, on a guess."""
        lost = sum(len(note.split()) * count for note, count in self._notes.items())
        if lost <= _MANY_GUESSED * (self._words + lost):
            return []
        examples = listed((note for note, _ in self._notes.most_common()), 3)
        return [
            f"{lost / (self._words + lost):.0%} of the words were left out as a transcriber's "
            f"notes, on a guess: {examples}. If they are talk, take their brackets away."
        ]


def _is_slip(tag: str, meant: str) -> bool:
    return sorted(tag) == sorted(meant) or SequenceMatcher(None, tag, meant).ratio() >= _ALIKE
