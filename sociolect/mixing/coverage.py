"""Which languages a description is about, and what its reader should know of the corpus."""

from collections import Counter
from collections.abc import Collection, Sequence

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.copies import originals_of
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.languages import (
    MOST_LANGUAGES,
    absent_languages,
    language_among,
    language_counts,
    languages_used,
    listed_languages,
)
from sociolect.errors import SociolectError, counted, listed
from sociolect.mixing.talk import Talk
from sociolect.results.evidence import people_warnings

_A_THIRD_LANGUAGE = 0.05  # of the tagged words
_MUCH = 0.1


def languages_of(talks: Collection[Conversation], given: Sequence[str] | None) -> list[str]:
    """The given languages, checked; or the two most used, and any other with 5% of the words."""
    counts = language_counts(talks)
    used = languages_used(counts)
    if len(used) < 2 or all(talk.unmarked for talk in talks):
        found = f"Its words are all tagged {used[0]}" if len(used) == 1 else "It marks no language"
        raise SociolectError(
            f"the corpus needs words in two languages. {found}. `sociolect tag` can give them."
        )
    if given is None:
        words: Counter[str | None] = Counter()
        for tag, count in counts.items():
            words[language_among(tag, tuple(used))] += count
        more = [tag for tag in used[2:] if words[tag] >= _A_THIRD_LANGUAGE * counts.total()]
        return [*used[:2], *more][:MOST_LANGUAGES]
    names = [name.lower() for name in listed_languages(given)]
    if absent := absent_languages(counts, names):
        raise SociolectError(
            f'languages: no word is tagged "{absent[0]}". The corpus has: {listed(used, 10)}.'
        )
    return names


def corpus_warnings(talk: Talk) -> list[str]:
    """A sentence for each reason to doubt all that is found in a corpus."""
    talks, said = talk.conversations, talk.utterances
    words = talk.clear.groupby(talk.roles["speaker"].to_numpy()[talk.clear["role"]]).size()
    found = [
        *Doubts(talks).warnings(),
        *people_warnings("speakers", "words", {"the corpus": words.tolist()}),
    ]
    if (nobody := sum(one.speaker == UNKNOWN for one in said)) > _MUCH * len(said):
        found.append(
            f"{nobody:,} of {len(said):,} utterances have no speaker. Those of one conversation "
            "count as one person's, so the measures of speakers may not be about people."
        )
    if (untagged := sum(not any(one.languages) for one in said)) > _MUCH * len(said):
        found.append(
            f"{untagged:,} of {len(said):,} utterances have no language tags, so any switch in "
            "or next to them is missed."
        )
    if (unmarked := sum(one.unmarked for one in talks)) > _MUCH * len(talks):
        found.append(
            f"{unmarked:,} of {len(talks):,} transcripts mark no word's language, and count as "
            "monolingual."
        )
    originals = originals_of(talks)
    copies = [name for name, original in originals.items() if name != original]
    if len(copies) > 0.01 * len(talks):
        found.append(
            f"{len(copies):,} of {len(talks):,} conversations are copies or near copies of another "
            f"({listed(copies, 3)}). Their talk counts more than once, so intervals are too narrow."
        )
    return found


def corpus_notes(talk: Talk) -> list[str]:
    """Say what was left out of the measures, and how people were told apart."""
    counts = language_counts(talk.conversations)
    others = Counter({t: n for t, n in counts.items() if not language_among(t, talk.languages)})
    others["no tag"] = len(talk.words) - counts.total()
    notes = []
    if others := +others:
        tags = listed((f"{tag} ({count:,})" for tag, count in others.most_common()), 5)
        notes.append(
            f"The measures count clear words: those tagged {' or '.join(talk.languages)} alone. "
            f"They pass over {counted(others.total(), 'other')}: {tags}."
        )
    return notes + _people_notes(talk)


def _people_notes(talk: Talk) -> list[str]:
    """Say who was joined across conversations, and which codes weren't."""
    roles = talk.roles[talk.roles["code"] != UNKNOWN]
    meetings = roles.loc[roles["speaker"] != roles["code"], "speaker"].value_counts()
    people = roles.groupby("code")["speaker"].nunique()
    notes = []
    if joined := [f"{person} ({count})" for person, count in meetings.items() if count > 1]:
        notes.append(f"These count as one person in several conversations: {listed(joined)}.")
    if apart := list(people.index[people > 1]):
        notes.append(
            f"These codes stand for different people in different conversations: {listed(apart)}. "
            "If that is wrong, give the speaker table a person column."
        )
    return notes
