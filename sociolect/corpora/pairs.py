"""A post, and another person's reply."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from sociolect.corpora import Conversation, Speaker

WhichTurns = Literal["first", "all"]


class Pair(NamedTuple):
    """The speaker gives the reply, and the listener wrote or said the post."""

    speaker: Speaker
    listener: Speaker
    post: str
    reply: str


def pairs(
    conversation: Conversation, attribute: str, turns: WhichTurns, skipped: Counter[str]
) -> Iterator[Pair]:
    """Posts and replies of two people who both have the attribute. The others are counted."""
    found = 0
    for (listening, post), (speaking, reply) in islice(
        _exchanges(conversation), 1 if turns == "first" else None
    ):
        found += 1
        if not (post and reply):
            skipped["pair with an empty turn"] += 1
            continue
        speaker, listener = conversation.speakers[speaking], conversation.speakers[listening]
        if speaking == listening:
            skipped["reply to oneself"] += 1
        elif attribute in speaker.attributes and attribute in listener.attributes:
            yield Pair(speaker, listener, post, reply)
        else:
            skipped[f"pair with an unknown {attribute}"] += 1
    if not found:
        skipped["conversation without a reply"] += 1


def _exchanges(conversation: Conversation) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    """Each reply after its post, which is the turn before it unless the corpus names another."""
    if all(utterance.reply_to is None for utterance in conversation.utterances):
        return pairwise(_turns(conversation))
    said = {u.number: (u.speaker, " ".join(u.words)) for u in conversation.utterances}
    replies = (utterance for utterance in conversation.utterances if utterance.reply_to)
    return ((said.get(u.reply_to or 0, ("", "")), said[u.number]) for u in replies)


def _turns(conversation: Conversation) -> Iterator[tuple[str, str]]:
    """Each turn's speaker and text. In speech, one person's consecutive utterances are a turn."""
    if not conversation.posted:
        speaker, words = "", list[str]()
        for said in conversation.utterances:
            unheard = bool(said.annotations and {*said.gap} - {said.speaker})
            if words and (unheard or said.speaker != speaker):
                yield speaker, " ".join(words)
                words = []
            if unheard and speaker:
                yield "", ""
            speaker = said.speaker
            words += said.words
        yield speaker, " ".join(words)
        return
    previous = 0
    for utterance in conversation.utterances:
        if utterance.number > previous + 1:
            yield "", ""  # a message without a word
        previous = utterance.number
        yield utterance.speaker, " ".join(utterance.words)
