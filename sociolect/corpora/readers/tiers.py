"""Choose the speakers among the tiers of ELAN and Praat, and merge them in order of time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.readers.speech import Turn, speech
from sociolect.corpora.readers.tier_roles import LanguageTiers, Span, Tier, during, owner_of
from sociolect.errors import SociolectError, listed

_RENDERING_ROLES = ("translations", "glosses")
_PAUSE = 0.5  # seconds between two words of a word tier that start another utterance
_SILENCE = re.compile(r"[<{]?(sp|sil|spn|eps|p:|#|_|-)[>}]?", re.IGNORECASE)


def absent_tier(name: str) -> str:
    """The reason under which the files that lack a named tier are counted."""
    return f'file without the tier "{name}"'


def tiered(path: Path, tiers: Sequence[Tier], reading: Reading) -> Conversation:
    """The conversation in a file's tiers. Those that are taken and those left are counted."""
    languages = _named(tiers, reading.language_tiers or (), reading, by_speaker=False)
    others = [tier for tier in tiers if tier not in languages]
    taken = _named(others, reading.tiers, reading) if reading.tiers else _speakers(others)
    if not taken and (reading.tiers or any(tier.spans for tier in tiers)):
        problem = "--tiers names none of its tiers" if reading.tiers else "no tier is a speaker"
        names = listed((f'"{tier.name}"' for tier in tiers), 20)
        raise SociolectError(
            f"{path}: {problem}. It has {names}. Name those with talk in --tiers or data.tiers."
        )
    tags = LanguageTiers(languages, tiers, {tier.speaker for tier in taken}, reading)
    sharing = Counter(tier.speaker for tier in taken if tier.spans)
    renderings = _renderings(tiers, taken)
    placed: Counter[Tier | None] = Counter()  # annotations of those
    turns: list[Turn] = []
    for tier in taken:
        speaker = tier.speaker if sharing[tier.speaker] == 1 else tier.name
        taken_as = f'annotation taken from the tier "{tier.name}", as {speaker or "nobody"}\'s talk'
        reading.choices[taken_as] += len(tier.spans)
        spans = _utterances(tier.spans, reading) if tier.role == "words" else tier.spans
        beside = [renderings.get((tier.speaker, role)) for role in _RENDERING_ROLES]
        for span in spans:
            found = [during(other.spans, span) if other else [] for other in beside]
            placed.update({other: len(own) for other, own in zip(beside, found, strict=True)})
            texts = (" ".join(part.text for part in own) for own in found)
            turns.append(Turn(speaker, tags.pieces(tier, span), span.start, span.end, None, *texts))
    for tier in tiers:
        if not tier.spans:
            reading.skipped[f'tier "{tier.name}", which is empty'] += 1
        elif tier in renderings.values():
            own = min(placed[tier], len(tier.spans))
            reading.choices[f'annotation taken from the tier "{tier.name}", as {tier.role}'] += own
            stray = f'annotation of the tier "{tier.name}" that is beside no utterance'
            reading.skipped[stray] += len(tier.spans) - own
        elif tier in languages:
            taken_as = f'annotation taken from the tier "{tier.name}", as language tags'
            reading.choices[taken_as] += len(tier.spans)
        elif tier not in taken:
            why = "wasn't named" if reading.tiers else _why_left(tier)
            reading.skipped[f'annotation of the tier "{tier.name}", which {why}'] += len(tier.spans)
    return speech(path, sorted(turns, key=lambda turn: turn.start or 0), reading)


def _named(
    tiers: Sequence[Tier], names: Sequence[str], reading: Reading, by_speaker: bool = True
) -> list[Tier]:
    """The tiers with some names, which may hold `*`. Failing that, a name may be a speaker's."""
    found: set[Tier] = set()
    for name in names:
        wanted = str(name).casefold()
        own = [tier for tier in tiers if tier.name.casefold() == wanted]
        own = own or [tier for tier in tiers if fnmatchcase(tier.name.casefold(), wanted)]
        if by_speaker and not own:
            own = [tier for tier in _speakers(tiers) if tier.speaker.casefold() == wanted]
        reading.skipped[absent_tier(name)] += not own
        found.update(own)
    return [tier for tier in tiers if tier in found]


def _speakers(tiers: Sequence[Tier]) -> list[Tier]:
    """The tiers of utterances or, in a forced aligner's file with none, the speakers' words."""
    numbering = {tier.name for tier in tiers if tier.role == "numbers"}  # as ref@A is, over tx@A
    free = [tier for tier in tiers if tier.spans and (not tier.parent or tier.parent in numbering)]
    talk = [t for t in free if t.role == "text" or not (t.role or t.parent)]
    return talk or [tier for tier in free if tier.role == "words" and tier.speaker]


def _renderings(tiers: Sequence[Tier], taken: Sequence[Tier]) -> dict[tuple[str, str], Tier]:
    """Each speaker's first tier of translations and of glosses, by her name and its role."""
    by_name, speakers = {tier.name: tier for tier in tiers}, {tier.speaker for tier in taken}
    return {
        (owner, tier.role): tier
        for tier in reversed(tiers)
        if tier.role in _RENDERING_ROLES and tier.spans and tier not in taken
        if (owner := owner_of(tier, by_name, speakers)) in speakers
    }


def _why_left(tier: Tier) -> str:
    if tier.role == "languages":
        return "holds languages (--language-tiers reads it)"
    return f'depends on "{tier.parent}"' if tier.parent else f"holds {tier.role}"


def _utterances(words: Sequence[Span], reading: Reading) -> Iterator[Span]:
    """Join a word tier's words, from one pause to the next."""
    runs: list[list[Span]] = []
    for word in words:
        if _SILENCE.fullmatch(word.text):
            reading.skipped["label of a silence"] += 1
        elif runs and word.start - runs[-1][-1].end < _PAUSE:
            runs[-1].append(word)
        else:
            runs.append([word])
    return (Span(run[0].start, run[-1].end, " ".join(w.text for w in run)) for run in runs)
