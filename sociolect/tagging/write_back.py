"""Copy a corpus's ELAN or CHAT files, with their tags as one more tier and all else unchanged."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from unicodedata import normalize
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

from sociolect.corpora import Conversation, Reading, Utterance
from sociolect.corpora.files import stem
from sociolect.corpora.readers.elan import is_our_tier, read_tiers
from sociolect.corpora.readers.tiers import turns_in
from sociolect.corpora.reading import corpus_files
from sociolect.corpora.tag_tiers import (
    CHAT_TIER,
    CHAT_TIERS,
    ELAN_TYPE,
    is_tier_of_tags,
    tier_text,
)
from sociolect.errors import SociolectError
from sociolect.outputs import check_free, replacing

_ASSOCIATION = "Symbolic_Association"
_CHAT_TIER_START = re.compile(r"(?m)^(?=[@*%]|[ \t]+[@*%][\w ]+:\s)")
_ELAN_TIER = re.compile(rb"<!--.*?-->|(<TIER\s[^>]*?(?:/>|>.*?</TIER>)\s*)", re.DOTALL)
# The elements that ELAN's schema puts after the tiers, and after the constraints.
_LAST = "CONTROLLED_VOCABULARY|LEXICON_REF|REF_LINK_SET|EXTERNAL_REF|/ANNOTATION_DOCUMENT"
_AFTER_TIERS = re.compile(rf"<(LINGUISTIC_TYPE|LOCALE|LANGUAGE|CONSTRAINT|{_LAST})[\s>]".encode())
_AFTER_CONSTRAINTS = re.compile(rf"<({_LAST})[\s>]".encode())


def write_back(
    tagged: Mapping[str, Conversation],
    source: Path,
    reading: Reading,
    folder: Path,
    inputs: Sequence[Path],
) -> list[Path]:
    """Write the copies, in the subfolders that the files have, and return them."""
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise SociolectError(f"{folder} is in the corpus's own folder. Name one outside it.")
    copies = {}
    for file in corpus_files(source):
        place = Path(file.name) if file == source else file.relative_to(source)
        full_name = "/".join([*place.parent.parts, stem(file)])
        conversation = tagged.get(full_name) or tagged.get(stem(file))
        writer = _WRITERS.get(file.suffix.lower())
        if conversation and writer:
            check_free(folder / place, inputs)
            utterances = {utterance.number: utterance for utterance in conversation.utterances}
            copies[folder / place] = writer(file, utterances, reading.afresh())
    if not copies or reading.join_files:
        raise SociolectError(f"{source} has no .eaf or .cha file that is a conversation by itself.")
    for path, content in copies.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return list(copies)


def _chat(file: Path, utterances: Mapping[int, Utterance], reading: Reading) -> bytes:
    """Put each utterance's tags right below its main tier, in place of any that `tag` wrote."""
    text = file.read_bytes().decode(reading.encoding)
    kept: list[tuple[str, Utterance | None]] = []  # each tier, and a main tier's utterance
    names = set()
    number = 0
    for tier in _CHAT_TIER_START.split(text):
        if tier.lstrip("\ufeff \t").startswith("*"):
            number += 1
            kept.append((tier, utterances.get(number)))
            continue
        name, _, value = normalize("NFC", tier).partition(":")
        name = name.strip().lower()
        words = utterances[number].words if number in utterances else ()
        if not (CHAT_TIERS.fullmatch(name) and is_tier_of_tags(value, words)):
            kept.append((tier, None))
            names.add(name)

    our_name = _unused_name(CHAT_TIER, "", names)
    line_end = "\r\n" if "\r\n" in text else "\n"
    lines = []
    for tier, utterance in kept:
        lines.append(tier)
        if utterance:
            if not tier.endswith("\n"):
                lines.append(line_end)
            lines.append(f"{our_name}:\t{tier_text(utterance)}{line_end}")
    return "".join(lines).encode(reading.encoding)


def _elan(file: Path, utterances: Mapping[int, Utterance], reading: Reading) -> bytes:
    """Hang a tier of tags under each tier of talk, in place of any that `tag` wrote."""
    turns = turns_in(file, read_tiers(file, reading), reading)
    tags = {
        turn.id: tier_text(utterances[number])
        for number, turn in enumerate(turns, start=1)
        if number in utterances
    }
    content = _without_our_tiers(file.read_bytes())
    root = fromstring(content)
    added = list(_tiers(root, tags))
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{ELAN_TYPE}']") is None:
        tier_type = Element(
            "LINGUISTIC_TYPE",
            LINGUISTIC_TYPE_ID=ELAN_TYPE,
            TIME_ALIGNABLE="false",
            CONSTRAINTS=_ASSOCIATION,
        )
        added.append(tier_type)
    content = _inserted(file, content, _AFTER_TIERS, added)
    if f'STEREOTYPE="{_ASSOCIATION}"'.encode() in content:
        return content
    constraint = Element("CONSTRAINT", STEREOTYPE=_ASSOCIATION)
    return _inserted(file, content, _AFTER_CONSTRAINTS, [constraint])


def _without_our_tiers(content: bytes) -> bytes:
    tiers = iter(fromstring(content).findall("TIER"))

    def unless_ours(match: re.Match[bytes]) -> bytes:
        tier = next(tiers, None) if match[1] else None  # a comment is none
        return b"" if tier is not None and is_our_tier(tier) else match[0]

    return _ELAN_TIER.sub(unless_ours, content)


def _tiers(root: Element, tags: Mapping[str, str]) -> Iterator[Element]:
    """Make a tier of tags for each tier with tagged annotations. Every id is new to the file."""
    tier_ids = {tier.attrib["TIER_ID"] for tier in root.iterfind("TIER")}
    annotation_ids = {entry.attrib["ANNOTATION_ID"] for entry in root.iterfind("TIER/ANNOTATION/*")}
    for parent in root.iterfind("TIER"):
        parent_id = parent.attrib["TIER_ID"]
        tier = Element(
            "TIER",
            TIER_ID=_unused_name("tags", f"@{parent_id}", tier_ids),
            PARENT_REF=parent_id,
            LINGUISTIC_TYPE_REF=ELAN_TYPE,
            PARTICIPANT=parent.get("PARTICIPANT", ""),
        )
        for annotation in parent.iterfind("ANNOTATION/*"):
            tagged_id = annotation.attrib["ANNOTATION_ID"]
            if tagged_id not in tags:
                continue
            entry = SubElement(
                SubElement(tier, "ANNOTATION"),
                "REF_ANNOTATION",
                ANNOTATION_ID=_unused_name("tags", f"-{tagged_id}", annotation_ids),
                ANNOTATION_REF=tagged_id,
            )
            SubElement(entry, "ANNOTATION_VALUE").text = tags[tagged_id]
        if len(tier):
            yield tier


def _unused_name(start: str, end: str, taken: Collection[str]) -> str:
    """Join two parts of a name, with a number from 2 between them if that name is taken."""
    names = (f"{start}{number}{end}" for number in chain([""], count(2)))
    return next(name for name in names if name not in taken)


def _inserted(file: Path, content: bytes, before: re.Pattern[bytes], new: list[Element]) -> bytes:
    """Some XML with more elements, which are in ASCII and so fit the file's own encoding."""
    if not (place := before.search(content)):
        raise SociolectError(f"{file} isn't in UTF-8. Open it in ELAN, and save it again.")
    for element in new:
        indent(element, "    ", level=1)
    added = b"".join(tostring(element) + b"\n    " for element in new)
    return content[: place.start()] + added + content[place.start() :]


_WRITERS = {".cha": _chat, ".eaf": _elan}
