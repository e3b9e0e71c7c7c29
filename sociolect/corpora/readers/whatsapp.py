"""Read a chat that WhatsApp has exported, from Android or from iOS."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import (
    Conversation,
    Speaker,
    Utterance,
    build_utterance,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.readers.whatsapp_locales import known_phrases, normalise_phrase
from sociolect.corpora.readers.whatsapp_stamps import Stamp, find_stamp, stamps_to_seconds
from sociolect.errors import SociolectError

_IOS_MARK = "\u200e"  # iOS puts it before whatever it has written itself, in any language
_MAX_IOS_MARKS_PER_LINE = 9  # later ones are ignored
_MAX_LINES_BEFORE_FIRST_MESSAGE = 20

# A zero-width character or a mark of text direction, such as `_IOS_MARK`.
_INVISIBLE_CHARACTER = re.compile("[\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")
# The "Ana: " of "Ana: hello".
_SENDER_LABEL = re.compile(r"(?P<name>.{1,80}?):(?: |$)")
_QUOTATION_MARK = re.compile('["“”„«»「」]')
# "<Media omitted>" or "<This message was edited>", at the end of a message.
_FINAL_ANGLE_BRACKETS = re.compile(r"<(?P<phrase>[^<>]+)>$")
# "notes.pdf (file attached)".
_ANDROID_ATTACHMENT = re.compile(r"(?P<file>.+\.\w{2,5}) \((?P<phrase>[^()]+)\)")
# "notes.pdf" or "notes.pdf •", which iOS writes before an attached document's details.
_IOS_FILE_NAME = re.compile(r".+\.\w{2,5}(?: •)?")
# "IMG-20240203-WA0001.jpg", a file that WhatsApp has named.
_MEDIA_FILE_NAME = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w+")
# "https://maps.google.com/?q=25.8,-80.2".
_MAP_LINK = re.compile(r"https?://(?:maps\.google\.com/|\S*foursquare\.com/v/)\S*")
# "location: https://maps.google.com/?q=25.8,-80.2", in any language.
_SHARED_LOCATION = re.compile(rf"[^:]{{1,60}}: ?{_MAP_LINK.pattern}")


@dataclass
class _Message:
    """A WhatsApp message, without invisible characters.

    Attributes:
        line: The line number of its stamp.
        stamp: Its date and time.
        sender: Its sender's name; empty for a notice.
        texts: Its lines.
        is_ios_notice: Whether iOS has marked all of it as not typed, as it does "image omitted".
    """

    line: int
    stamp: Stamp
    sender: str
    texts: list[str]
    is_ios_notice: bool = False


def is_whatsapp(path: Path, reading: Reading) -> bool:
    """Return whether a file starts with a date and a time, as WhatsApp writes them."""
    for line in islice(read_lines(path, reading.encoding), _MAX_LINES_BEFORE_FIRST_MESSAGE):
        text = _visible_text(line)
        if text:
            return find_stamp(text) is not None
    return False


def read_whatsapp(path: Path, reading: Reading) -> Conversation:
    """Read a WhatsApp export as one conversation.

    A picture or a deleted message is recorded as an untranscribed turn.
    """
    reading.is_written = True
    messages = _read_messages(path, reading)
    _check_phone_language(path, messages)
    times = stamps_to_seconds(path, [message.stamp for message in messages], reading)
    utterances_and_gaps: list[Utterance | str] = []  # a gap is given by its speaker's id
    speakers: dict[str, Speaker] = {}
    for message, time in zip(messages, times, strict=True):
        if not message.sender:
            reading.skipped["notice from WhatsApp"] += 1
            continue
        speaker = speaker_id(message.sender)
        words = _typed_text(message).split()
        if not words:
            reading.skipped["placeholder for a picture, a file or a notice"] += 1
            if utterances_and_gaps:  # an export opens with a notice in the group's name
                utterances_and_gaps.append(speaker)
            continue
        speakers.setdefault(speaker, Speaker(speaker, shared=None))
        utterance = build_utterance(
            path,
            message.line,
            number=len(utterances_and_gaps) + 1,
            speaker=speaker,
            words=words,
            start=time,
        )
        utterances_and_gaps.append(utterance)
    return Conversation(stem(path), with_gaps(utterances_and_gaps), speakers)


def _visible_text(text: str) -> str:
    """Remove a text's invisible characters, and make each run of spaces one plain space."""
    return " ".join(_INVISIBLE_CHARACTER.sub("", text).split())


def _read_messages(path: Path, reading: Reading) -> list[_Message]:
    """Split an export into messages. A line without a stamp continues the message above it."""
    messages: list[_Message] = []
    for line, raw_text in enumerate(read_lines(path, reading.encoding), start=1):
        text = _visible_text(raw_text)
        if not text:
            continue
        stamp = find_stamp(text)
        if stamp and messages and stamp.is_ios != messages[0].stamp.is_ios:
            stamp = None  # someone has pasted it from another chat
        if stamp and not stamp.has_only_known_words:
            raise SociolectError.at(
                path,
                line,
                f'the stamp "{stamp.match[0].strip()}" has a word that sociolect doesn\'t know. '
                "Set the phone to a 24-hour clock, or to English, and export the chat again.",
            )
        if stamp:
            sender, first_text = _split_off_sender(text[stamp.match.end() :])
            messages.append(_Message(line, stamp, sender, [first_text]))
        elif messages:
            messages[-1].texts.append(text)
        else:
            problem = 'a message must start with a date and a time, as "03/02/2024, 18:05 - Ana:".'
            raise SociolectError.at(path, line, problem)
        if messages[-1].stamp.is_ios:
            _remove_ios_text(messages[-1], raw_text, is_first_line=stamp is not None)
    return messages


def _split_off_sender(text: str) -> tuple[str, str]:
    """Return a message's sender and her text. The sender of a notice is empty."""
    label = _SENDER_LABEL.match(text)
    if not label:
        return "", text
    # A notice may quote a colon, as in: Ana changed the subject to "Plan: Friday".
    is_colon_quoted = len(_QUOTATION_MARK.findall(label["name"])) % 2 == 1
    if is_colon_quoted:
        return "", text
    return label["name"].strip("~ "), text[label.end() :]


def _remove_ios_text(message: _Message, raw_text: str, is_first_line: bool) -> None:
    """Strip text that iOS inserted, such as "image omitted", from a message's latest line.

    Such text follows the invisible `_IOS_MARK` in `raw_text`. The message is changed in place, and
    is only flagged `is_by_ios` if its whole first line is such text.
    """
    text = message.texts[-1]
    pieces = raw_text.split(_IOS_MARK, maxsplit=_MAX_IOS_MARKS_PER_LINE)
    endings = (_visible_text("".join(pieces[index:])) for index in range(1, len(pieces)))
    ios_text = next((ending for ending in endings if ending and text.endswith(ending)), "")
    if not ios_text:
        return
    # A message with an attachment also has the mark before its stamp.
    has_attachment = is_first_line and not _visible_text(pieces[0])
    if ios_text == text and is_first_line:
        message.is_ios_notice = True
    elif has_attachment or _FINAL_ANGLE_BRACKETS.fullmatch(ios_text):
        caption = text.removesuffix(ios_text).strip()
        if has_attachment and _IOS_FILE_NAME.fullmatch(caption):
            caption = ""
        message.texts[-1] = caption


def _typed_text(message: _Message) -> str:
    """Return the part of a message that a person typed, such as a picture's caption."""
    phrases = known_phrases()
    first_line, *other_lines = message.texts
    if message.is_ios_notice or normalise_phrase(first_line) in phrases.polls:
        return ""
    if any(map(_SHARED_LOCATION.fullmatch, message.texts)):  # the other lines are its address
        return ""
    attachment = _ANDROID_ATTACHMENT.fullmatch(first_line)
    if attachment and normalise_phrase(attachment["phrase"]) in phrases.attached:
        first_line = ""
        file_names = (attachment["file"], Path(attachment["file"]).stem)
        other_lines = [line for line in other_lines if line not in file_names]
    elif _is_placeholder(first_line):
        first_line = ""
    text = _MAP_LINK.sub("", " ".join([first_line, *other_lines])).strip()
    ending = _FINAL_ANGLE_BRACKETS.search(text)
    if ending and normalise_phrase(ending["phrase"]) in phrases.edited:
        return text[: ending.start()]
    return text


def _is_placeholder(text: str) -> bool:
    """Return whether WhatsApp wrote a line in place of a message, as it does "<Media omitted>"."""
    if text == "null" or normalise_phrase(text) in known_phrases().placeholders:
        return True
    # People type single words in angle brackets too, such as "<sigh>".
    is_one_ascii_word = " " not in text and text.isascii()
    return bool(_FINAL_ANGLE_BRACKETS.fullmatch(text)) and not is_one_ascii_word


def _check_phone_language(path: Path, messages: Sequence[_Message]) -> None:
    """Raise if an Android export's notices are in a language that whatsapp_locales.toml lacks.

    Its words for a deleted message or a missed call would be read as someone's message.
    """
    if not messages or messages[0].stamp.is_ios or any(map(_has_known_phrase, messages)):
        return
    for message in messages:
        text = message.texts[0]
        attachment = _ANDROID_ATTACHMENT.fullmatch(text)
        is_media = attachment is not None and bool(_MEDIA_FILE_NAME.fullmatch(attachment["file"]))
        is_opening_notice = message is messages[0] and not message.sender
        if is_media or is_opening_notice or (text != "null" and _is_placeholder(text)):
            raise SociolectError.at(
                path,
                message.line,
                f'WhatsApp wrote "{text[:60]}" in a language whose notices sociolect can\'t tell '
                f"from messages. It knows {', '.join(known_phrases().languages)}. Set WhatsApp to "
                "one of those, and export the chat again.",
            )


def _has_known_phrase(message: _Message) -> bool:
    """Return whether a message is WhatsApp's own text in one of the supported languages.

    That is a system notice, a placeholder for a message, or the label of an attachment.
    """
    phrases = known_phrases()
    text = normalise_phrase(message.texts[0])
    if not message.sender:
        return any(notice in text for notice in phrases.notices)
    if text in phrases.placeholders:
        return True
    attachment = _ANDROID_ATTACHMENT.fullmatch(text)
    return attachment is not None and attachment["phrase"] in phrases.attached
