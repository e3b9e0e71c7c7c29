"""Choose the speakers among the tiers of ELAN and Praat, and merge them in order of time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag
from sociolect.corpora.readers.speech import Turn, speech
from sociolect.corpora.readers.tier_roles import LanguageTiers, Span, Tier, during, owner_of
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, listed

_RENDERING_ROLES = ("translations", "glosses")
_PAUSE = 0.5  # seconds between two words of a word tier that start another utterance
_SILENCE = re.compile(r"[<{]?(sp|sil|spn|eps|p:|#|_|-)[>}]?", re.IGNORECASE)


def absent_tier(name: str) -> str:
    """The reason under which the files that lack a named tier are counted."""
    return f'file without the tier "{name}"'


def tiered(path: Path, tiers: Sequence[Tier], reading: Reading) -> Conversation:
    """The conversation in a file's tiers."""
    return speech(path, turns_in(path, tiers, reading), reading)


def turns_in(path: Path, tiers: Sequence[Tier], reading: Reading) -> list[Turn]:
    """The turns, in order of time. The tiers that are taken and those left are counted."""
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
    beside = _companions(tiers, taken, languages)
    placed: Counter[Tier] = Counter()  # annotations of those
    turns: list[tuple[float, Turn]] = []
    for tier in taken:
        own = [other for other in taken if other.spans and other.speaker == tier.speaker]
        by_language = len(own) == len({other.language for other in own} - {""}) > 1
        speaker = tier.speaker if len(own) == 1 or by_language else tier.name
        taken_as = f'annotation taken from the tier "{tier.name}", as {speaker or "nobody"}\'s talk'
        reading.choices[taken_as] += len(tier.spans)
        hers = {name: other for (whose, name), other in beside.items() if whose == tier.speaker}
        for span in _utterances(tier.spans, reading) if tier.role == "words" else tier.spans:
            found = {name: during(other.spans, span) for name, other in hers.items()}
            placed.update({hers[name]: len(spans) for name, spans in found.items()})
            texts = {name: [one.text for one in spans] for name, spans in found.items() if spans}
            translation, gloss = (" ".join(texts.pop(role, ())) for role in _RENDERING_ROLES)
            pieces = tags.pieces(tier, span)
            if by_language:
                pieces = [(text, tag or language_tag(tier.language)) for text, tag in pieces]
            start, end = (span.start, span.end) if span.timed else (None, None)
            turn = Turn(
                speaker, pieces, start, end, None, translation, gloss, texts, span.id, span.tags
            )
            turns.append((span.start, turn))
    roles = {tier: name for (_, name), tier in beside.items()}
    for tier in tiers:
        if not tier.spans:
            reading.skipped[f'tier "{tier.name}", which is empty'] += 1
        elif tier in roles:
            used = min(placed[tier], len(tier.spans))
            reading.choices[f'annotation taken from the tier "{tier.name}", as {roles[tier]}'] += (
                used
            )
            stray = f'annotation of the tier "{tier.name}" that is beside no utterance'
            reading.skipped[stray] += len(tier.spans) - used
        elif tier in languages:
            taken_as = f'annotation taken from the tier "{tier.name}", as language tags'
            reading.choices[taken_as] += len(tier.spans)
        elif tier not in taken:
            why = "wasn't named" if reading.tiers else _why_left(tier)
            reading.skipped[f'annotation of the tier "{tier.name}", which {why}'] += len(tier.spans)
    return [turn for _, turn in sorted(turns, key=lambda one: one[0])]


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


def _companions(
    tiers: Sequence[Tier], taken: Sequence[Tier], languages: Sequence[Tier]
) -> dict[tuple[str, str], Tier]:
    """Each speaker's tiers of translations, glosses and annotations, by her name and theirs."""
    by_name, speakers = {tier.name: tier for tier in tiers}, {tier.speaker for tier in taken}
    found: dict[tuple[str, str], Tier] = {}
    for tier in tiers:
        owner = owner_of(tier, by_name, speakers)
        if not tier.spans or tier in (*taken, *languages) or owner not in speakers:
            continue
        if tier.role in (*_RENDERING_ROLES, POS):
            found.setdefault((owner, tier.role), tier)
        elif tier.role == "notes" or (tier.parent and not tier.role):
            name = re.sub(rf"(?<![^\W_]){re.escape(owner)}(?![^\W_])|[\W_]+", " ", tier.name)
            found.setdefault((owner, column_name(name) or "note"), tier)
    return found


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
    return (run[0]._replace(end=run[-1].end, text=" ".join(w.text for w in run)) for run in runs)
