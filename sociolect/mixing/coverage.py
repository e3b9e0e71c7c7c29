"""Choose the languages that a description is about, and write its warnings and notes."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.languages import (
    MAX_LANGUAGES,
    absent_languages,
    language_counts,
    languages_used,
    match_language,
    parse_language_list,
)
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.results.evidence import (
    duplicate_warnings,
    few_people_warnings,
    language_name,
    speaker_identity_notes,
)

_MIN_FURTHER_LANGUAGE_SHARE = 0.05  # of the tagged words, for a language after the first two
_MIN_SHARE_IN_CONVERSATION = 0.01  # of a conversation's words, for a language to be used in it
_MIN_OVERLAP = 0.1  # of a language's words, in conversations that also use another language
_WARNING_SHARE = 0.1  # of the utterances or transcripts, above which a defect gets a warning


def choose_languages(
    conversations: Collection[Conversation], requested: Sequence[str] | None
) -> list[str]:
    """Return the requested languages, or else the two most used and any with 5% of the words.

    Raises:
        SociolectError: If the corpus has fewer than two languages, lacks a requested one, or seems
            to hold two communities although no languages were requested.
    """
    tag_counts = language_counts(conversations)
    corpus_languages = languages_used(tag_counts)
    if len(corpus_languages) < 2 or all(conversation.unmarked for conversation in conversations):
        problem = "It has no language tags"
        if len(corpus_languages) == 1:
            problem = f'Its words are all tagged "{corpus_languages[0]}"'
        raise SociolectError(
            f"the corpus needs words in two languages. {problem}. "
            "Run `sociolect tag` to give each word its language."
        )

    if requested is None:
        languages = _default_languages(tag_counts, corpus_languages)
        separation = _describe_separate_languages(conversations, languages)
        if separation:
            raise SociolectError(
                f"the corpus seems to hold two communities. {separation} Give each as a corpus of "
                "its own, as: describe A B. To pool them all the same, add --languages "
                f"{' '.join(languages)}."
            )
        return languages

    languages = [name.lower() for name in parse_language_list(requested)]
    absent = absent_languages(tag_counts, languages)
    if absent:
        raise SociolectError(
            f'languages: no word is tagged "{absent[0]}". '
            f"The corpus has: {format_list(corpus_languages, 10)}."
        )
    return languages


def _default_languages(tag_counts: Counter[str], corpus_languages: Sequence[str]) -> list[str]:
    """Return a corpus's two most used languages, and any other with 5% of the tagged words.

    `corpus_languages` must be in order from the most used.
    """
    word_counts: Counter[str | None] = Counter()
    for tag, count in tag_counts.items():
        word_counts[match_language(tag, tuple(corpus_languages))] += count
    min_words = _MIN_FURTHER_LANGUAGE_SHARE * tag_counts.total()
    further = [language for language in corpus_languages[2:] if word_counts[language] >= min_words]
    return [*corpus_languages[:2], *further][:MAX_LANGUAGES]


def _describe_separate_languages(
    conversations: Collection[Conversation], languages: Sequence[str]
) -> str:
    """Return a sentence naming two languages that rarely occur in one conversation, or else "".

    Such a pair suggests that the corpus pools two speech communities. A corpus with only two
    languages is always taken for one community.
    """
    if len(languages) < 3:
        return ""
    word_counts = np.zeros((len(conversations), len(languages)))
    for row, conversation in enumerate(conversations):
        for tag, count in language_counts([conversation]).items():
            language = match_language(tag, tuple(languages))
            if language:
                word_counts[row, languages.index(language)] += count
    is_used = word_counts > _MIN_SHARE_IN_CONVERSATION * word_counts.sum(axis=1, keepdims=True)

    def where_used(column: int) -> str:
        example = list(conversations)[word_counts[:, column].argmax()]
        n_conversations = is_used[:, column].sum()
        return f'{language_name(languages[column])} in {n_conversations:,}, such as "{example.id}"'

    for first, second in combinations(range(len(languages)), 2):
        pair_counts = word_counts[:, [first, second]]
        uses_both = is_used[:, first] & is_used[:, second]
        if (pair_counts[uses_both].sum(axis=0) < _MIN_OVERLAP * pair_counts.sum(axis=0)).all():
            return (
                f"Two languages hardly share a conversation: {where_used(first)}; "
                f"and {where_used(second)}."
            )
    return ""


def corpus_warnings(word_table: TaggedWordTable) -> list[str]:
    """Return a warning for each defect of a corpus that casts doubt on all of its results."""
    conversations = word_table.conversations
    utterances = word_table.utterances
    words = word_table.unambiguous[word_table.is_selected_unambiguous]
    words_per_person = words.groupby(word_table.people.to_numpy()[words["role"]]).size()
    warnings = [
        *CorpusWarnings(conversations).warnings(),
        *few_people_warnings("speakers", "words", {"the corpus": words_per_person.tolist()}),
    ]

    n_without_speaker = sum(utterance.speaker == UNKNOWN for utterance in utterances)
    if n_without_speaker > _WARNING_SHARE * len(utterances):
        warnings.append(
            f"{n_without_speaker:,} of {len(utterances):,} utterances have no speaker. They count "
            "in the corpus's totals, but in nothing about speakers, and in no model."
        )
    separation = _describe_separate_languages(conversations, word_table.languages)
    if separation:
        warnings.append(
            f"The corpus seems to hold two communities. {separation} Pooled, each conversation's "
            f"M-index is out of {len(word_table.languages)} languages, and so lower than it would "
            "be out of its community's."
        )
    n_untagged = sum(not any(utterance.languages) for utterance in utterances)
    if n_untagged > _WARNING_SHARE * len(utterances):
        warnings.append(
            f"{n_untagged:,} of {len(utterances):,} utterances have no language tags, so any "
            "switch in or next to them is missed."
        )
    n_unmarked = sum(conversation.unmarked for conversation in conversations)
    if n_unmarked > _WARNING_SHARE * len(conversations):
        warnings.append(
            f"{n_unmarked:,} of {len(conversations):,} transcripts mark no word's language, and "
            "count as monolingual."
        )
    return warnings + duplicate_warnings(conversations)


def corpus_notes(word_table: TaggedWordTable) -> list[str]:
    """Return notes on which words the measures leave out, and on how people were told apart."""
    tag_counts = language_counts(word_table.conversations)
    other_tags: Counter[str] = Counter()
    for tag, count in tag_counts.items():
        if not match_language(tag, word_table.languages):
            other_tags[f"“{tag}”"] = count
    n_untagged = len(word_table.words) - tag_counts.total()
    if n_untagged > 0:
        other_tags["no tag"] = n_untagged

    notes = []
    if other_tags:
        languages = " or ".join(f"“{language}”" for language in word_table.languages)
        tags = format_list((f"{tag} ({count:,})" for tag, count in other_tags.most_common()), 5)
        notes.append(
            f"The measures count unambiguous words: those tagged {languages} alone. "
            f"They leave out {format_count(other_tags.total(), 'other word')}: {tags}."
        )
    return notes + speaker_identity_notes(word_table)
