"""Check that new conversations are in the languages that a switch model was trained on."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sociolect.corpora import Conversation
from sociolect.corpora.languages import (
    is_real_language,
    language_counts,
    languages_used,
    match_language,
)
from sociolect.errors import SociolectError, format_list
from sociolect.tagging.frequencies import casefold_word, public_frequencies

_MAX_FOREIGN_SHARE = 0.2  # of the tagged words
# The English and Spanish lists lack 1% to 3% of a Miami transcript's words, half of a Siarad
# one's, and a third or more of French, German or Portuguese text.
_MAX_UNLISTED_SHARE = 0.3
_MIN_WORDS = 50


def check_languages(
    conversations: Iterable[Conversation], pair: Sequence[str], also_known: Sequence[str] = ()
) -> None:
    """Raise an error if conversations are largely in other languages than a model's.

    The language tags decide, where both they and the model name real languages. Otherwise the words
    decide, if there are public word lists of the model's languages.

    Args:
        conversations: The new data.
        pair: The two languages whose switches the model predicts.
        also_known: Any other languages that were common in its training data.
    """
    conversations = list(conversations)
    model_languages = (*pair, *also_known)
    tag_counts = language_counts(conversations)
    language_tags = [tag for tag in tag_counts if is_real_language(tag)]
    foreign_counts = Counter(
        {tag: tag_counts[tag] for tag in language_tags if not match_language(tag, model_languages)}
    )
    too_foreign = foreign_counts.total() > _MAX_FOREIGN_SHARE * tag_counts.total()
    if too_foreign and all(map(is_real_language, pair)):
        share = foreign_counts.total() / tag_counts.total()
        raise _wrong_language_error(
            f"{share:.0%} of the words are tagged {format_list(languages_used(foreign_counts))}",
            pair,
        )

    if language_tags:
        conversations = [conversation for conversation in conversations if conversation.unmarked]
    share = _unlisted_word_proportion(conversations, model_languages)
    if share > _MAX_UNLISTED_SHARE:
        raise _wrong_language_error(
            f"{share:.0%} of the words are in no list of its languages", pair
        )


def _unlisted_word_proportion(
    conversations: Sequence[Conversation], languages: Sequence[str]
) -> float:
    """Return the proportion of words that are in none of the languages' public frequency lists.

    It is 0 if there are too few words to judge, or if a language has no list.
    """
    word_counts: Counter[str] = Counter()
    for conversation in conversations:
        for utterance in conversation.utterances:
            word_counts.update(utterance.words)
    if word_counts.total() < _MIN_WORDS:
        return 0.0
    word_lists = [public_frequencies(language, "small") for language in languages]
    if not word_lists or not all(word_lists):
        return 0.0
    n_unlisted = sum(
        count
        for word, count in word_counts.items()
        if not any(word_list and word_list.share(casefold_word(word)) for word_list in word_lists)
    )
    return n_unlisted / word_counts.total()


def _wrong_language_error(reason: str, pair: Sequence[str]) -> SociolectError:
    return SociolectError(
        f"this model knows {' and '.join(pair)}, and {reason}. On other languages it does no "
        "better than chance. Train one on this corpus: sociolect init CORPUS writes the recipes."
    )
