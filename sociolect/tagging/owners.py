"""Whose a tag is. A person's tags are kept and learnt from, and a model's are guessed anew."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from sociolect.corpora import Conversation, Utterance
from sociolect.corpora.languages import has_tags, language_among, language_counts
from sociolect.tagging.frequencies import RARE, plain_form, public_frequencies

_FAR, _STRAY = 30, 0.02  # times as common; and the share of such words that names may account for


def is_checked(talk: Conversation) -> bool:
    """Whether a conversation has tags, and a person gave or checked every one."""
    return has_tags(talk) and not has_guesses(talk)


def is_corrected(talk: Conversation) -> bool:
    """Whether a person gave any of a conversation's tags."""
    return any(map(_has_given_tag, talk.utterances))


def has_guesses(talk: Conversation) -> bool:
    """Whether a model gave any of a conversation's tags."""
    return any(said.confidences for said in talk.utterances)


def untagged(talk: Conversation) -> Conversation:
    """A conversation without its tags."""
    if not has_tags(talk):
        return talk
    bare = (replace(u, languages=("",) * len(u.words), confidences=()) for u in talk.utterances)
    return replace(talk, utterances=tuple(bare), unmarked=False)


def without_default_tags(talks: Iterable[Conversation]) -> list[Conversation]:
    """A corpus without the tags that CHAT's header gives to a file that marks no word."""
    return [untagged(talk) if talk.unmarked else talk for talk in talks]


def without_guesses(talk: Conversation) -> Conversation:
    """A conversation with only the tags that a person gave."""

    def own(said: Utterance) -> Utterance:
        pairs = zip(said.languages, said.confidences, strict=True)
        tags = tuple(tag if confidence is None else "" for tag, confidence in pairs)
        return replace(said, languages=tags, confidences=())

    if not has_guesses(talk):
        return talk
    return replace(talk, utterances=tuple(own(u) if u.confidences else u for u in talk.utterances))


def adopt(
    talks: Sequence[Conversation], lessons: Sequence[Conversation]
) -> tuple[list[Conversation], list[Conversation]]:
    """Bring a user's corrections into the conversations that she made them in.

    Returns the conversations, and the lessons that are about other ones.
    """
    by_name = {talk.id.casefold(): talk for talk in talks}
    others = []
    for lesson in lessons:
        talk = by_name.get(lesson.id.casefold())
        own = {said.number: said for said in talk.utterances} if talk else {}
        if talk and is_corrected(lesson) and _mostly_in(lesson, own):
            for said in lesson.utterances:
                if said.number not in own or not _has_given_tag(own[said.number]):
                    own[said.number] = _with_words(own.get(said.number, said), said)
            utterances = tuple(own[number] for number in sorted(own))
            speakers = {**lesson.speakers, **talk.speakers}
            by_name[talk.id.casefold()] = replace(talk, utterances=utterances, speakers=speakers)
        else:
            others.append(lesson)
    return list(by_name.values()), others


def _has_given_tag(said: Utterance) -> bool:
    if not said.confidences:
        return any(said.languages)
    pairs = zip(said.languages, said.confidences, strict=True)
    return any(tag and confidence is None for tag, confidence in pairs)


def _mostly_in(lesson: Conversation, utterances: Mapping[int, Utterance]) -> bool:
    """Whether a lesson is the same talk, and not another of the same name."""
    same = sum(
        said.number in utterances and utterances[said.number].words == said.words
        for said in lesson.utterances
    )
    return same >= len(lesson.utterances) / 2


def _with_words(said: Utterance, other: Utterance) -> Utterance:
    notes = said.word_annotations if said.words == other.words else other.word_annotations
    tags = replace(said, languages=other.languages, confidences=other.confidences)
    return replace(tags, words=other.words, word_annotations=notes)


def without_false_tags(
    talks: Mapping[str, Conversation], languages: Sequence[str]
) -> dict[str, Conversation]:
    """Untag each CHAT file that marks no word, though its words show that it mixes languages."""
    return {
        name: untagged(talk) if talk.unmarked and _foreign_share(talk, languages) > _STRAY else talk
        for name, talk in talks.items()
    }


def _foreign_share(talk: Conversation, languages: Sequence[str]) -> float:
    """The share of the words that are far commoner in another language than in the header's."""
    tags = {language_among(tag, tuple(languages)) for tag in language_counts([talk])}
    lists = {language: public_frequencies(language, "small") for language in languages}
    if len(tags) != 1 or not (own := lists.pop(tags.pop() or "", None)):
        return 0.0
    words = [plain_form(word) for said in talk.utterances for word in said.words]
    others = [known for known in lists.values() if known]
    return fmean(
        any(o.share(word) > _FAR * own.share(word) + RARE for o in others) for word in words
    )
