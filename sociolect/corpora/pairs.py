"""Extract pairs of a post and another person's reply from a conversation."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from sociolect.corpora import Conversation, Speaker

WhichTurns = Literal["first", "all"]
# A speaker's id and the text. It is a plain tuple because a corpus may have tens of millions.
_Turn = tuple[str, str]
_EMPTY_TURN = ("", "")


class Pair(NamedTuple):
    """A post and its reply. The speaker gives the reply, and the listener gave the post."""

    speaker: Speaker
    listener: Speaker
    post: str
    reply: str


def post_reply_pairs(
    conversation: Conversation, attribute: str, turns: WhichTurns, skipped: Counter[str]
) -> Iterator[Pair]:
    """Yield the post-reply pairs between two people who both have a value of the attribute.

    Args:
        conversation: The conversation.
        attribute: A speaker attribute, such as `gender`.
        turns: Whether to consider only the conversation's first reply, or all.
        skipped: Counts, by reason, to which the other pairs are added.
    """
    exchanges = _exchanges(conversation)
    if turns == "first":
        exchanges = islice(exchanges, 1)
    has_reply = False
    for (listener_id, post), (speaker_id, reply) in exchanges:
        has_reply = True
        if not (post and reply):
            skipped["pair with an empty turn"] += 1
            continue
        speaker = conversation.speakers[speaker_id]
        listener = conversation.speakers[listener_id]
        if speaker_id == listener_id:
            skipped["reply to oneself"] += 1
        elif attribute in speaker.attributes and attribute in listener.attributes:
            yield Pair(speaker, listener, post, reply)
        else:
            skipped[f"pair with an unknown {attribute}"] += 1
    if not has_reply:
        skipped["conversation without a reply"] += 1


def _exchanges(conversation: Conversation) -> Iterator[tuple[_Turn, _Turn]]:
    """Yield each post with its reply. The post is the previous turn, unless `reply_to` is set."""
    utterances = conversation.utterances
    if all(utterance.reply_to is None for utterance in utterances):
        if conversation.posted:
            return pairwise(_posted_turns(conversation))
        return pairwise(_spoken_turns(conversation))
    turns = {
        utterance.number: (utterance.speaker, " ".join(utterance.words)) for utterance in utterances
    }
    return (
        (turns.get(utterance.reply_to, _EMPTY_TURN), turns[utterance.number])
        for utterance in utterances
        if utterance.reply_to
    )


def _spoken_turns(conversation: Conversation) -> Iterator[_Turn]:
    """Yield (speaker id, text) for each run of consecutive utterances by one speaker.

    An untranscribed turn is yielded as an empty turn.
    """
    speaker = ""
    words: list[str] = []
    for utterance in conversation.utterances:
        follows_untranscribed_turn = any(code != utterance.speaker for code in utterance.gap)
        if words and (follows_untranscribed_turn or utterance.speaker != speaker):
            yield speaker, " ".join(words)
            words = []
        if follows_untranscribed_turn and speaker:
            yield _EMPTY_TURN
        speaker = utterance.speaker
        words += utterance.words
    yield speaker, " ".join(words)


def _posted_turns(conversation: Conversation) -> Iterator[_Turn]:
    """Yield (speaker id, text) for each message of a written conversation.

    An empty turn stands in for messages that were dropped for having no word.
    """
    previous_number = 0
    for utterance in conversation.utterances:
        if utterance.number > previous_number + 1:
            yield _EMPTY_TURN
        previous_number = utterance.number
        yield utterance.speaker, " ".join(utterance.words)
