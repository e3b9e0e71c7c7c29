"""Which languages a description is about, and what its reader should know of the corpus."""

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
from sociolect.mixing.talk import TaggedTalk
from sociolect.results.evidence import copy_warnings, language_name, people_notes, people_warnings

_A_THIRD_LANGUAGE = 0.05  # of the tagged words
_SPOKEN = 0.01  # of a conversation's words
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
            words[match_language(tag, tuple(used))] += count
        more = [tag for tag in used[2:] if words[tag] >= _A_THIRD_LANGUAGE * counts.total()]
        chosen = [*used[:2], *more][:MAX_LANGUAGES]
        if apart := _apart(talks, chosen):
            raise SociolectError(
                f"{apart} Give each as a corpus of its own, as: describe A B. To pool them all the "
                f"same, add --languages {' '.join(chosen)}."
            )
        return chosen
    names = [name.lower() for name in parse_language_list(given)]
    if absent := absent_languages(counts, names):
        raise SociolectError(
            f'languages: no word is tagged "{absent[0]}". The corpus has: {format_list(used, 10)}.'
        )
    return names


def _apart(talks: Collection[Conversation], languages: Sequence[str]) -> str:
    """Say so if two of three languages or more hardly ever meet in a conversation."""
    if len(languages) < 3:
        return ""
    words = np.zeros((len(talks), len(languages)))
    for row, talk in zip(words, talks, strict=True):
        for tag, count in language_counts([talk]).items():
            if language := match_language(tag, tuple(languages)):
                row[languages.index(language)] += count
    spoken = words > _SPOKEN * words.sum(axis=1, keepdims=True)
    for pair in map(list, combinations(range(len(languages)), 2)):
        together = words[spoken[:, pair].all(axis=1)][:, pair].sum(axis=0)
        if (together < _MUCH * words[:, pair].sum(axis=0)).all():
            one, other = (
                f"{language_name(languages[own])} in {spoken[:, own].sum():,}, such as "
                f"{list(talks)[words[:, own].argmax()].id}"
                for own in pair
            )
            return (
                f"the corpus seems to hold two communities. Two languages hardly share a "
                f"conversation: {one}; and {other}."
            )
    return ""


def corpus_warnings(talk: TaggedTalk) -> list[str]:
    """A sentence for each reason to doubt all that is found in a corpus."""
    talks, said = talk.conversations, talk.utterances
    clear = talk.clear[talk.is_chosen_clear]
    words = clear.groupby(talk.people.to_numpy()[clear["role"]]).size()
    found = [
        *CorpusWarnings(talks).warnings(),
        *people_warnings("speakers", "words", {"the corpus": words.tolist()}),
    ]
    if (nobody := sum(one.speaker == UNKNOWN for one in said)) > _MUCH * len(said):
        found.append(
            f"{nobody:,} of {len(said):,} utterances have no speaker. They count in the corpus's "
            "totals, but in nothing about speakers, and in no model."
        )
    if apart := _apart(talks, talk.languages):
        found.append(
            f"T{apart[1:]} Pooled, each conversation's M-index is out of {len(talk.languages)} "
            "languages, and so lower than in its own."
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
    return found + copy_warnings(talks)


def corpus_notes(talk: TaggedTalk) -> list[str]:
    """Say what was left out of the measures, and how people were told apart."""
    counts = language_counts(talk.conversations)
    others = Counter({t: n for t, n in counts.items() if not match_language(t, talk.languages)})
    others["no tag"] = len(talk.words) - counts.total()
    notes = []
    if others := +others:
        tags = format_list((f"{tag} ({count:,})" for tag, count in others.most_common()), 5)
        notes.append(
            f"The measures count unambiguous words: those tagged {' or '.join(talk.languages)} "
            f"alone. They pass over {format_count(others.total(), 'other')}: {tags}."
        )
    return notes + people_notes(talk)
