"""Read a chat that WhatsApp has exported, from Android or from iOS."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Conversation, Speaker, Utterance, utterance_at, with_gaps
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.readers.whatsapp_locales import comparable, known_phrases
from sociolect.corpora.readers.whatsapp_stamps import Stamp, find_stamp, stamp_times
from sociolect.errors import SociolectError

_IOS_MARK = "\u200e"  # iOS puts it before whatever it has written itself, in any language
_MOST_MARKS = 9  # in a line, that are looked at
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")
_SENDER = re.compile(r"(.{1,80}?):(?: |$)")
_QUOTATION_MARK = re.compile('["“”„«»「」]')
_IN_ANGLE_BRACKETS = re.compile(r"<([^<>]+)>$")
_ATTACHMENT = re.compile(r"(.+\.\w{2,5}) \(([^()]+)\)")
_FILE_NAME = re.compile(r".+\.\w{2,5}(?: •)?")
_MEDIA_FILE = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w+")
_MAP_LINK = re.compile(r"https?://(?:maps\.google\.com/|\S*foursquare\.com/v/)\S*")
_LOCATION = re.compile(rf"[^:]{{1,60}}: ?{_MAP_LINK.pattern}")


@dataclass
class _Message:
    """A message without invisible marks.

    Attributes:
        line: The line of its stamp.
        sender: Its sender's name; empty for a notice.
        texts: Its lines.
        is_by_ios: Whether iOS has marked all of it as its own, as it does "image omitted".
    """

    line: int
    stamp: Stamp
    sender: str
    texts: list[str]
    is_by_ios: bool = False


def is_whatsapp(path: Path, reading: Reading) -> bool:
    """Whether a file starts with a date and a time, as WhatsApp writes them."""
    lines = map(_plain, islice(read_lines(path, reading.encoding), 20))
    return find_stamp(next(filter(None, lines), "")) is not None


def read_whatsapp(path: Path, reading: Reading) -> Conversation:
    """Read one chat, in the file's order. A picture or a deleted message leaves a gap."""
    messages = _messages(path, reading)
    _check_language(path, messages)
    times = stamp_times(path, [message.stamp for message in messages], reading)
    turns: list[Utterance | str] = []
    speakers: dict[str, Speaker] = {}
    for message, time in zip(messages, times, strict=True):
        if not message.sender:
            reading.skipped["notice from WhatsApp"] += 1
            continue
        code = speaker_id(message.sender)
        words = _typed_text(message).split()
        if not words:
            reading.skipped["placeholder for a picture, a file or a notice"] += 1
            if turns:  # an export opens with a notice in the group's name
                turns.append(code)
            continue
        speakers.setdefault(code, Speaker(code, shared=None))
        turns.append(utterance_at(path, message.line, len(turns) + 1, code, words, start=time))
    return Conversation(stem(path), with_gaps(turns), speakers)


def _plain(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def _messages(path: Path, reading: Reading) -> list[_Message]:
    messages: list[_Message] = []
    for line, raw_text in enumerate(read_lines(path, reading.encoding), start=1):
        text = _plain(raw_text)
        stamp = find_stamp(text)
        if stamp and messages and stamp.is_ios != messages[0].stamp.is_ios:
            stamp = None  # someone has pasted it from another chat
        if stamp and not stamp.is_known:
            raise SociolectError.at(
                path,
                line,
                f'the stamp "{stamp.match[0].strip()}" has a word that sociolect doesn\'t know. '
                "Set the phone to a 24-hour clock, or to English, and export the chat again.",
            )
        if stamp:
            sender, first_text = _split_sender(text[stamp.match.end() :])
            messages.append(_Message(line, stamp, sender, [first_text]))
        elif messages and text:
            messages[-1].texts.append(text)
        elif text:
            problem = 'a message starts as "03/02/2024, 18:05 - Ana: hello".'
            raise SociolectError.at(path, line, problem)
        if text and messages[-1].stamp.is_ios:
            _remove_ios_text(messages[-1], raw_text, is_first_line=stamp is not None)
    return messages


def _split_sender(text: str) -> tuple[str, str]:
    """Part a sender from her text. A notice has none, though it may quote a colon, as "a: b"."""
    match = _SENDER.match(text)
    if not match or len(_QUOTATION_MARK.findall(match[1])) % 2:
        return "", text
    return match[1].strip("~ "), text[match.end() :]


def _remove_ios_text(message: _Message, raw_text: str, is_first_line: bool) -> None:
    """Take what iOS wrote out of a message's latest line. It follows iOS's mark."""
    text = message.texts[-1]
    pieces = raw_text.split(_IOS_MARK, maxsplit=_MOST_MARKS)
    endings = (_plain("".join(pieces[index:])) for index in range(1, len(pieces)))
    marked = next((ending for ending in endings if ending and text.endswith(ending)), "")
    if not marked:
        return
    has_attachment = is_first_line and not _plain(pieces[0])  # then its stamp has the mark too
    if marked == text and is_first_line:
        message.is_by_ios = True
    elif has_attachment or _IN_ANGLE_BRACKETS.fullmatch(marked):
        caption = text.removesuffix(marked).strip()
        message.texts[-1] = "" if has_attachment and _FILE_NAME.fullmatch(caption) else caption


def _typed_text(message: _Message) -> str:
    """Give what a person typed of a message, such as a picture's caption."""
    phrases = known_phrases()
    first, *rest = message.texts
    if message.is_by_ios or comparable(first) in phrases.polls:
        return ""
    if any(map(_LOCATION.fullmatch, message.texts)):  # the other lines are a place's address
        return ""
    attachment = _ATTACHMENT.fullmatch(first)
    if attachment and comparable(attachment[2]) in phrases.attached:
        first = ""
        rest = [text for text in rest if text not in (attachment[1], Path(attachment[1]).stem)]
    elif _is_placeholder(first):
        first = ""
    text = _MAP_LINK.sub("", " ".join([first, *rest])).strip()
    ending = _IN_ANGLE_BRACKETS.search(text)
    if ending and comparable(ending[1]) in phrases.edited:
        return text[: ending.start()]
    return text


def _is_placeholder(text: str) -> bool:
    if text == "null" or comparable(text) in known_phrases().placeholders:
        return True
    match = _IN_ANGLE_BRACKETS.fullmatch(text)
    return match is not None and (" " in text or not text.isascii())  # and not <sigh>


def _check_language(path: Path, messages: Sequence[_Message]) -> None:
    """Refuse an export from Android whose phone wrote in a language that we have no phrases for.

    Its words for a deleted message or a missed call would become talk.
    """
    if not messages or messages[0].stamp.is_ios or any(map(_shows_a_known_language, messages)):
        return
    for message in messages:
        text = message.texts[0]
        attachment = _ATTACHMENT.fullmatch(text)
        is_media = attachment is not None and bool(_MEDIA_FILE.fullmatch(attachment[1]))
        is_opening_notice = message is messages[0] and not message.sender
        if is_media or is_opening_notice or (text != "null" and _is_placeholder(text)):
            raise SociolectError.at(
                path,
                message.line,
                f'WhatsApp wrote "{text[:60]}" in a language whose notices sociolect can\'t tell '
                f"from talk. It knows {', '.join(known_phrases().languages)}. Set WhatsApp to one "
                "of those, and export the chat again.",
            )


def _shows_a_known_language(message: _Message) -> bool:
    phrases = known_phrases()
    text = comparable(message.texts[0])
    if not message.sender:
        return any(piece in text for piece in phrases.notices)
    attachment = _ATTACHMENT.fullmatch(text)
    return text in phrases.placeholders or bool(attachment and attachment[2] in phrases.attached)
