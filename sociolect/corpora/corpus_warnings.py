"""Collect warnings about a corpus's data, which every result that rests on it repeats."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import chain

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.languages import is_language, languages_used, match_language
from sociolect.corpora.model_labels import labels_by_model
from sociolect.errors import format_count, format_list

_MAX_GUESSED_NOTE_SHARE = 0.02  # of the words
# A mistyped tag is this many times rarer than the tag that was meant, and spelt this much like it.
_TYPO_RARITY = 10
_TYPO_SIMILARITY = 0.75


class CorpusWarnings:
    """Collects data-quality warnings about a corpus, one conversation at a time.

    It looks for labels that came from a model, mistyped language tags, and bracketed words that
    were dropped as transcriber's notes.

    Attributes:
        model_tag_count: How many of the language tags came from a model.
    """

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self.model_tag_count = 0
        self._word_count = 0
        self._tag_counts: Counter[str] = Counter()
        self._guessed_notes: Counter[str] = Counter()
        self._model_label_counts: Counter[str] = Counter()
        for conversation in conversations:
            self.add(conversation)

    def add(self, conversation: Conversation) -> None:
        """Add a conversation to the counts from which data-quality warnings are made.

        They cover words, language tags, model-made labels, and text dropped as a presumed note.
        """
        if conversation.guessed_notes:
            self._guessed_notes.update(conversation.guessed_notes)
        tag_sequences = []
        for utterance in conversation.utterances:
            self._word_count += len(utterance.words)
            if any(utterance.languages):
                tag_sequences.append(utterance.languages)
            if utterance.confidences:
                for tag, confidence in zip(utterance.languages, utterance.confidences, strict=True):
                    if tag and confidence is not None:
                        self.model_tag_count += 1
            if utterance.annotations or utterance.word_annotations:
                for name, _ in labels_by_model(utterance):
                    self._model_label_counts[name] += 1
        if tag_sequences:
            self._tag_counts.update(chain.from_iterable(tag_sequences))

    def warnings(self) -> list[str]:
        """Return every warning about the corpus's tags, words and labels."""
        return [*self.tag_warnings(), *self.word_warnings(), *self.label_warnings()]

    def label_warnings(self) -> list[str]:
        """Return a warning for each annotation that has labels from a model."""
        return [
            f"A model gave {format_count(count, 'label')} of {name}, so they are model-labelled, "
            "and each result on them includes its errors, and any bias of its prompts."
            for name, count in self._model_label_counts.items()
        ]

    def tag_warnings(self) -> list[str]:
        """Return warnings about language tags that came from a model, or that look mistyped."""
        counts = Counter({tag: count for tag, count in self._tag_counts.items() if tag})
        warnings = []
        if self.model_tag_count:
            warnings.append(
                f"A model gave {self.model_tag_count:,} of the corpus's {counts.total():,} "
                "language tags, so its switches are model-labelled, and each result includes the "
                "tagger's errors."
            )
        main_languages = tuple(languages_used(counts)[:2])
        for tag, count in counts.most_common():
            if match_language(tag, main_languages) or not is_language(tag):
                continue
            for language in main_languages:
                if counts[language] >= _TYPO_RARITY * count and _is_spelt_like(tag, language):
                    warnings.append(
                        f'The tag "{tag}", on {format_count(count, "word")}, may be a typo for '
                        f'"{language}". It counts as another language.'
                    )
        return warnings

    def word_warnings(self) -> list[str]:
        """Return a warning if many bracketed words were dropped as presumed transcriber's notes."""
        lost_count = sum(len(note.split()) * count for note, count in self._guessed_notes.items())
        total_count = self._word_count + lost_count
        if lost_count <= _MAX_GUESSED_NOTE_SHARE * total_count:
            return []
        examples = format_list((note for note, _ in self._guessed_notes.most_common()), 3)
        return [
            f"{lost_count / total_count:.0%} of the words were left out as a transcriber's "
            f"notes, on a guess: {examples}. If they were spoken, remove their brackets."
        ]


def _is_spelt_like(tag: str, language: str) -> bool:
    """Return whether a tag looks like a typo of a language's tag: an anagram or a near match."""
    if sorted(tag) == sorted(language):
        return True
    return SequenceMatcher(None, tag, language).ratio() >= _TYPO_SIMILARITY
