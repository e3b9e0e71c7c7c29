"""Tag the words of ELAN and Praat utterances from the tiers that `--language-tiers` names."""

from collections.abc import Sequence, Set

from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag
from sociolect.corpora.notes import without_notes
from sociolect.corpora.readers.speech import TaggedText
from sociolect.corpora.readers.text import has_letter_or_digit
from sociolect.corpora.readers.tier_roles import Span, Tier, span_around, spans_within, tier_owner

_MIN_COVERED_SHARE = 0.8  # of an utterance's time, for one tag to hold for all its words


class LanguageTiers:
    """The tiers of language tags in one file, from which its utterances' words are tagged.

    Args:
        language_tiers: Those tiers. Each is one speaker's or, if it names none, everyone's.
        all_tiers: All the file's tiers, among which may be some with each word's times.
        speakers: The speakers whose utterances are read.
        reading: It counts the utterances that can't be tagged.
    """

    def __init__(
        self,
        language_tiers: Sequence[Tier],
        all_tiers: Sequence[Tier],
        speakers: Set[str],
        reading: Reading,
    ) -> None:
        self._reading = reading
        tiers_by_name = {tier.name: tier for tier in all_tiers}
        self._language_tier_by_speaker = {
            tier_owner(tier, tiers_by_name, speakers): tier for tier in language_tiers
        }
        self._word_tier_by_speaker = {
            tier_owner(tier, tiers_by_name, speakers): tier
            for tier in all_tiers
            if tier.role == "words"
        }
        # A tier between the utterances and their tags holds the words, whatever its name.
        for speaker, tier in self._language_tier_by_speaker.items():
            parent = tiers_by_name.get(tier.parent)
            if parent and parent.parent:
                self._word_tier_by_speaker[speaker] = parent

    def tag_utterance(self, speaker: str, utterance: Span) -> list[TaggedText]:
        """Split an utterance's text into pieces that each have one language tag, or none.

        The first of these that fits is used: one tag for each word; the tag at each word's time;
        one tag for each token, punctuation included; one language for most of the utterance.
        """
        tiers = self._language_tier_by_speaker
        language_tier = tiers.get(speaker) or tiers.get("")
        if not language_tier or not without_notes(utterance.text, Reading()).strip():
            return [TaggedText(utterance.text)]
        text = without_notes(utterance.text, self._reading)
        tokens = text.split()
        tag_spans = _tag_spans(language_tier, utterance)
        tags = [language_tag(tag) for span in tag_spans for tag in span.text.split()]

        if len(tags) == sum(map(has_letter_or_digit, tokens)):
            return _tag_words_in_order(tokens, tags)
        if not tags:
            return [TaggedText(text)]
        word_tier = self._word_tier_by_speaker.get(speaker)
        word_spans = spans_within(word_tier.spans, utterance) if word_tier else []
        if word_spans:
            return [_tag_word_by_time(word, language_tier) for word in word_spans]
        if len(tags) == len(tokens):
            return [TaggedText(token, tag) for token, tag in zip(tokens, tags, strict=True)]

        if len(set(tags)) > 1:
            self._reading.skipped["tags of an utterance that has another number of words"] += 1
        elif _is_mostly_covered(utterance, tag_spans):
            return [TaggedText(text, tags[0])]
        else:
            self._reading.skipped["tag that covers only part of an utterance"] += 1
        return [TaggedText(text)]


def _tag_spans(language_tier: Tier, utterance: Span) -> list[Span]:
    """Return a language tier's annotations within an utterance, or else the one around it."""
    inner_spans = spans_within(language_tier.spans, utterance)
    if inner_spans:
        return inner_spans
    outer_span = span_around(language_tier.spans, utterance)
    return [outer_span] if outer_span else []


def _tag_words_in_order(tokens: Sequence[str], tags: Sequence[str]) -> list[TaggedText]:
    """Pair each word in `tokens` with the next language tag, and leave punctuation untagged."""
    remaining_tags = iter(tags)
    return [
        TaggedText(token, next(remaining_tags) if has_letter_or_digit(token) else "")
        for token in tokens
    ]


def _tag_word_by_time(word: Span, language_tier: Tier) -> TaggedText:
    """Give a word the tag that a language tier has at its midpoint, if there is one."""
    tag_span = span_around(language_tier.spans, word)
    return TaggedText(word.text, language_tag(tag_span.text) if tag_span else "")


def _is_mostly_covered(utterance: Span, spans: Sequence[Span]) -> bool:
    """Return whether some spans cover at least `_MIN_COVERED_SHARE` of an utterance's time."""
    overlaps = [min(span.end, utterance.end) - max(span.start, utterance.start) for span in spans]
    return sum(overlaps) >= _MIN_COVERED_SHARE * (utterance.end - utterance.start)
