"""Choose the ELAN or Praat tiers that hold utterances, and merge them into turns by time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag
from sociolect.corpora.readers.language_tiers import LanguageTiers
from sociolect.corpora.readers.speech import TaggedText, Turn, conversation_from_turns
from sociolect.corpora.readers.tier_roles import Span, Tier, spans_within, tier_owner
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, format_list

_MIN_PAUSE_BETWEEN_UTTERANCES = 0.5  # seconds, between two words of a word tier
_MAX_TIERS_LISTED = 20  # in an error
# What forced aligners write on a word tier for a silence, as "sil", "<p:>" or "{sp}".
_SILENCE_LABEL = re.compile(r"[<{]?(sp|sil|spn|eps|p:|#|_|-)[>}]?", re.IGNORECASE)


class _TierSelection(NamedTuple):
    """The tiers of a file that are read, by their use.

    Attributes:
        utterance_tiers: Those that hold what the speakers say.
        language_tiers: Those that hold language tags.
        annotation_tiers: Those that hold translations, glosses and other annotations, by speaker
            and then by the annotation's name.
    """

    utterance_tiers: list[Tier]
    language_tiers: list[Tier]
    annotation_tiers: dict[str, dict[str, Tier]]


def missing_tier_reason(name: str) -> str:
    """Return the key in `Reading.skipped` that counts the files without a tier the user named."""
    return f'file without the tier "{name}"'


def conversation_from_tiers(path: Path, tiers: Sequence[Tier], reading: Reading) -> Conversation:
    """Build the conversation that an ELAN or Praat file's tiers hold."""
    return conversation_from_turns(path, turns_from_tiers(path, tiers, reading), reading)


def turns_from_tiers(path: Path, tiers: Sequence[Tier], reading: Reading) -> list[Turn]:
    """Merge a file's tiers into turns in order of time, and count what is used and skipped."""
    selection = _select_tiers(path, tiers, reading)
    speakers = {tier.speaker for tier in selection.utterance_tiers}
    language_tiers = LanguageTiers(selection.language_tiers, tiers, speakers, reading)
    attached_counts: Counter[Tier] = Counter()
    turns_with_starts: list[tuple[float, Turn]] = []
    for tier in selection.utterance_tiers:
        turns_with_starts += _tier_turns(tier, selection, language_tiers, attached_counts, reading)
    _count_other_tiers(tiers, selection, attached_counts, reading)
    turns_with_starts.sort(key=lambda start_and_turn: start_and_turn[0])
    return [turn for _, turn in turns_with_starts]


def _select_tiers(path: Path, tiers: Sequence[Tier], reading: Reading) -> _TierSelection:
    """Choose a file's utterance, language and annotation tiers; raise if none holds speech."""
    language_names = reading.language_tiers or ()
    language_tiers = _tiers_named(tiers, language_names, reading, match_speakers=False)
    candidates = [tier for tier in tiers if tier not in language_tiers]
    if reading.tiers:
        utterance_tiers = _tiers_named(candidates, reading.tiers, reading, match_speakers=True)
    else:
        utterance_tiers = _default_utterance_tiers(candidates)
    if not utterance_tiers and (reading.tiers or any(tier.spans for tier in tiers)):
        problem = "--tiers names none of its tiers" if reading.tiers else "no tier is a speaker"
        names = format_list((f'"{tier.name}"' for tier in tiers), _MAX_TIERS_LISTED)
        raise SociolectError(
            f"{path}: {problem}. It has {names}. Name the tiers that hold the utterances in "
            "--tiers or data.tiers."
        )
    annotation_tiers = _annotation_tiers(tiers, utterance_tiers, language_tiers)
    return _TierSelection(utterance_tiers, language_tiers, annotation_tiers)


def _tiers_named(
    tiers: Sequence[Tier], names: Sequence[str], reading: Reading, match_speakers: bool
) -> list[Tier]:
    """Return the tiers that some names select, and count the names that select none.

    A name is tried as a tier's name, then as a pattern with `*`, and then, if `match_speakers` is
    set, as a speaker's name.
    """
    selected: set[Tier] = set()
    for name in names:
        pattern = str(name).casefold()
        matches = [tier for tier in tiers if tier.name.casefold() == pattern]
        if not matches:
            matches = [tier for tier in tiers if fnmatchcase(tier.name.casefold(), pattern)]
        if not matches and match_speakers:
            utterance_tiers = _default_utterance_tiers(tiers)
            matches = [tier for tier in utterance_tiers if tier.speaker.casefold() == pattern]
        if not matches:
            reading.skipped[missing_tier_reason(name)] += 1
        selected.update(matches)
    return [tier for tier in tiers if tier in selected]


def _default_utterance_tiers(tiers: Sequence[Tier]) -> list[Tier]:
    """Choose the tiers that hold utterances, by their names, when the user names none.

    In a forced aligner's file with no such tier, return the word tiers.
    """
    # Utterances may depend on a tier that only numbers them, as "tx@A" does on "ref@A".
    numbering_tier_names = {tier.name for tier in tiers if tier.role == "numbers"}
    candidates = [
        tier
        for tier in tiers
        if tier.spans and (not tier.parent or tier.parent in numbering_tier_names)
    ]
    utterance_tiers = [
        tier for tier in candidates if tier.role == "text" or (not tier.role and not tier.parent)
    ]
    if utterance_tiers:
        return utterance_tiers
    return [tier for tier in candidates if tier.role == "words" and tier.speaker]


def _annotation_tiers(
    tiers: Sequence[Tier], utterance_tiers: Sequence[Tier], language_tiers: Sequence[Tier]
) -> dict[str, dict[str, Tier]]:
    """Return each speaker's tiers of translations, glosses and annotations, by annotation name."""
    tiers_by_name = {tier.name: tier for tier in tiers}
    speakers = {tier.speaker for tier in utterance_tiers}
    tiers_by_speaker: dict[str, dict[str, Tier]] = {speaker: {} for speaker in speakers}
    for tier in tiers:
        if not tier.spans or tier in utterance_tiers or tier in language_tiers:
            continue
        speaker = tier_owner(tier, tiers_by_name, speakers)
        if speaker not in speakers:
            continue
        if tier.role in ("translations", "glosses", POS):
            tiers_by_speaker[speaker].setdefault(tier.role, tier)
        elif tier.role == "notes" or (tier.parent and not tier.role):
            tiers_by_speaker[speaker].setdefault(_annotation_name(tier, speaker), tier)
    return tiers_by_speaker


def _annotation_name(tier: Tier, speaker: str) -> str:
    """Name an annotation after its tier, without the speaker: "gesture" for "gesture@Ana"."""
    speaker_as_whole_word = rf"(?<![^\W_]){re.escape(speaker)}(?![^\W_])"
    punctuation = r"[\W_]+"
    name = re.sub(f"{speaker_as_whole_word}|{punctuation}", " ", tier.name)
    return column_name(name) or "note"


def _tier_turns(
    tier: Tier,
    selection: _TierSelection,
    language_tiers: LanguageTiers,
    attached_counts: Counter[Tier],
    reading: Reading,
) -> Iterator[tuple[float, Turn]]:
    """Yield (start time, turn) for each utterance in one ELAN or Praat tier of speech.

    Each turn gets its language tags, translation, gloss and other annotations from the other tiers.
    `attached_counts` is updated with how many annotations of each such tier were used, and
    `reading.choices` with whose speech this tier was taken for, to be reported to the user.
    """
    # If several speech tiers name the same participant, each is treated as a separate speaker,
    # unless each tier is in a different language.
    speaker_tiers = [
        other
        for other in selection.utterance_tiers
        if other.spans and other.speaker == tier.speaker
    ]
    tier_languages = {other.language for other in speaker_tiers if other.language}
    has_tier_per_language = len(speaker_tiers) > 1 and len(tier_languages) == len(speaker_tiers)
    speaker = tier.speaker if len(speaker_tiers) == 1 or has_tier_per_language else tier.name
    reading.choices[_tier_use(tier, f"{speaker or 'nobody'}'s talk")] += len(tier.spans)

    utterances = _join_words(tier.spans, reading) if tier.role == "words" else tier.spans
    for utterance in utterances:
        tier_texts = {}
        for name, annotation_tier in selection.annotation_tiers[tier.speaker].items():
            spans = spans_within(annotation_tier.spans, utterance)
            attached_counts[annotation_tier] += len(spans)
            if spans:
                tier_texts[name] = [span.text for span in spans]
        translation = " ".join(tier_texts.pop("translations", ()))
        gloss = " ".join(tier_texts.pop("glosses", ()))
        pieces = language_tiers.tag_utterance(tier.speaker, utterance)
        if has_tier_per_language:
            pieces = [TaggedText(text, tag or language_tag(tier.language)) for text, tag in pieces]
        turn = Turn(
            speaker=speaker,
            pieces=pieces,
            start=utterance.start if utterance.is_timed else None,
            end=utterance.end if utterance.is_timed else None,
            translation=translation,
            gloss=gloss,
            tier_texts=tier_texts,
            id=utterance.id,
            stored_tags=utterance.stored_tags,
        )
        yield utterance.start, turn


def _join_words(words: Sequence[Span], reading: Reading) -> list[Span]:
    """Join the words of a word tier into utterances, which end at each pause."""
    groups: list[list[Span]] = []
    for word in words:
        if _SILENCE_LABEL.fullmatch(word.text):
            reading.skipped["label of a silence"] += 1
        elif groups and word.start - groups[-1][-1].end < _MIN_PAUSE_BETWEEN_UTTERANCES:
            groups[-1].append(word)
        else:
            groups.append([word])
    utterances = []
    for group in groups:
        text = " ".join(word.text for word in group)
        utterances.append(group[0]._replace(end=group[-1].end, text=text))
    return utterances


def _count_other_tiers(
    tiers: Sequence[Tier],
    selection: _TierSelection,
    attached_counts: Counter[Tier],
    reading: Reading,
) -> None:
    """Record in `reading` how each tier without utterances was used, or why it was skipped."""
    annotation_names: dict[Tier, str] = {}
    for tiers_by_name in selection.annotation_tiers.values():
        annotation_names |= {tier: name for name, tier in tiers_by_name.items()}
    for tier in tiers:
        span_count = len(tier.spans)
        if not tier.spans:
            reading.skipped[f'tier "{tier.name}", which is empty'] += 1
        elif tier in annotation_names:
            attached_count = min(attached_counts[tier], span_count)
            reading.choices[_tier_use(tier, annotation_names[tier])] += attached_count
            reason = f'annotation of the tier "{tier.name}" that is beside no utterance'
            reading.skipped[reason] += span_count - attached_count
        elif tier in selection.language_tiers:
            reading.choices[_tier_use(tier, "language tags")] += span_count
        elif tier not in selection.utterance_tiers:
            reason = f'annotation of the tier "{tier.name}", which {_skip_reason(tier, reading)}'
            reading.skipped[reason] += span_count


def _tier_use(tier: Tier, use: str) -> str:
    """Return the message that says how a tier's annotations were used, such as for glosses.

    It is a key of `Reading.choices`, the tally of decisions made in parsing.
    """
    return f'annotation taken from the tier "{tier.name}", as {use}'


def _skip_reason(tier: Tier, reading: Reading) -> str:
    """Return why an ELAN or Praat tier wasn't read, as a phrase such as "holds notes".

    The phrase completes a message of the form "the tier X, which ...".
    """
    if reading.tiers:
        return "wasn't named"
    if tier.role == "languages":
        return "holds languages (--language-tiers reads it)"
    if tier.parent:
        return f'depends on "{tier.parent}"'
    return f"holds {tier.role}"
