"""Tell a person's language tags from a model's guesses, and from a CHAT header's default.

A person's tags are kept and learnt from. The others are guessed again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from sociolect.corpora import Conversation, Utterance
from sociolect.corpora.languages import has_tags, language_counts, match_language
from sociolect.tagging.frequencies import RARE_SHARE, casefold_word, public_frequencies

_FOREIGN_RATIO = 30  # a word is foreign if it is this many times as common in another language
_MAX_FOREIGN_SHARE = 0.02  # names may account for this share of foreign words in one language


def is_checked(conversation: Conversation) -> bool:
    """Return whether a conversation has tags, and a person gave or checked every one."""
    return has_tags(conversation) and not has_guesses(conversation)


def has_manual_tags(conversation: Conversation) -> bool:
    """Return whether a person gave any of a conversation's tags."""
    return any(_has_manual_tag(utterance) for utterance in conversation.utterances)


def has_guesses(conversation: Conversation) -> bool:
    """Return whether a model gave any of a conversation's tags."""
    return any(utterance.confidences for utterance in conversation.utterances)


def _has_manual_tag(utterance: Utterance) -> bool:
    """Return whether a person tagged any word. Only a model's tags have a confidence."""
    if not utterance.confidences:
        return any(utterance.languages)
    pairs = zip(utterance.languages, utterance.confidences, strict=True)
    return any(tag and confidence is None for tag, confidence in pairs)


def without_tags(conversation: Conversation) -> Conversation:
    """Return a conversation with all of its language tags removed."""
    if not has_tags(conversation):
        return conversation
    utterances = tuple(
        replace(utterance, languages=("",) * len(utterance.words), confidences=())
        for utterance in conversation.utterances
    )
    return replace(conversation, utterances=utterances, unmarked=False)


def without_guesses(conversation: Conversation) -> Conversation:
    """Return a conversation with a model's tags removed, and a person's tags kept."""
    if not has_guesses(conversation):
        return conversation
    utterances = []
    for utterance in conversation.utterances:
        if utterance.confidences:
            pairs = zip(utterance.languages, utterance.confidences, strict=True)
            manual_tags = tuple(tag if confidence is None else "" for tag, confidence in pairs)
            utterance = replace(utterance, languages=manual_tags, confidences=())
        utterances.append(utterance)
    return replace(conversation, utterances=tuple(utterances))


def without_default_tags(conversations: Iterable[Conversation]) -> list[Conversation]:
    """Remove the language tags of each CHAT transcript that marks no word's language.

    Such tags only repeat the default language in the file's header.
    """
    return [
        without_tags(conversation) if conversation.unmarked else conversation
        for conversation in conversations
    ]


def without_false_header_tags(
    conversations: Mapping[str, Conversation], languages: Sequence[str]
) -> dict[str, Conversation]:
    """Remove the language tags that a CHAT header implies, where the words contradict them.

    That is in a transcript that marks no word's language, yet has many words of another language.
    """
    corrected = dict(conversations)
    for name, conversation in conversations.items():
        if conversation.unmarked and _foreign_share(conversation, languages) > _MAX_FOREIGN_SHARE:
            corrected[name] = without_tags(conversation)
    return corrected


def _foreign_share(conversation: Conversation, languages: Sequence[str]) -> float:
    """Return the share of words that are far commoner in another language than in their tag's.

    It is 0 unless every tag names the same language, and `wordfreq` has that language.
    """
    tagged_languages = {
        match_language(tag, tuple(languages)) for tag in language_counts([conversation])
    }
    if len(tagged_languages) != 1:
        return 0.0
    frequencies = {language: public_frequencies(language, "small") for language in languages}
    tagged_source = frequencies.pop(tagged_languages.pop() or "", None)
    if not tagged_source:
        return 0.0
    other_sources = [source for source in frequencies.values() if source]

    def is_foreign(word: str) -> bool:
        threshold = _FOREIGN_RATIO * tagged_source.share(word) + RARE_SHARE
        return any(source.share(word) > threshold for source in other_sources)

    words = (word for utterance in conversation.utterances for word in utterance.words)
    return fmean(is_foreign(casefold_word(word)) for word in words)


def merge_corrections(
    conversations: Sequence[Conversation], training_conversations: Sequence[Conversation]
) -> tuple[list[Conversation], list[Conversation]]:
    """Apply a user's corrected language tags to the corpus's conversations.

    The corrections come from training conversations that are edited versions of the corpus's own.

    Returns:
        The corpus's conversations with the corrections, and the other training conversations.
    """
    by_id = {conversation.id.casefold(): conversation for conversation in conversations}
    unmerged = []
    for corrected in training_conversations:
        key = corrected.id.casefold()
        original = by_id.get(key)
        if original and has_manual_tags(corrected) and _is_copy(corrected, original):
            by_id[key] = _with_corrections(original, corrected)
        else:
            unmerged.append(corrected)
    return list(by_id.values()), unmerged


def _is_copy(candidate: Conversation, original: Conversation) -> bool:
    """Return whether at least half of a conversation's utterances are the same in the original.

    That tells a corrected copy from a different conversation with the same name.
    """
    original_words = {utterance.number: utterance.words for utterance in original.utterances}
    n_same = sum(
        original_words.get(utterance.number) == utterance.words
        for utterance in candidate.utterances
    )
    return n_same >= len(candidate.utterances) / 2


def _with_corrections(original: Conversation, corrected: Conversation) -> Conversation:
    """Return `original` with the words and language tags of `corrected`, an edited version of it.

    An utterance of `original` that a person has already tagged is kept as it is.
    """
    by_number = {utterance.number: utterance for utterance in original.utterances}
    for correction in corrected.utterances:
        utterance = by_number.get(correction.number)
        if utterance is None:
            by_number[correction.number] = correction
        elif not _has_manual_tag(utterance):
            has_same_words = utterance.words == correction.words
            annotated = utterance if has_same_words else correction
            by_number[correction.number] = replace(
                utterance,
                words=correction.words,
                languages=correction.languages,
                confidences=correction.confidences,
                word_annotations=annotated.word_annotations,
            )
    return replace(
        original,
        utterances=tuple(by_number[number] for number in sorted(by_number)),
        speakers={**corrected.speakers, **original.speakers},
    )
