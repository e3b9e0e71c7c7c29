"""Copy a corpus's ELAN or CHAT files, with their tags as one more tier and all else unchanged."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

from sociolect.corpora import Conversation, Reading, Utterance
from sociolect.corpora.files import stem
from sociolect.corpora.readers.elan import is_stored_tags_tier, read_elan_tiers
from sociolect.corpora.readers.tiers import turns_from_tiers
from sociolect.corpora.reading import corpus_files
from sociolect.corpora.tag_tiers import (
    CHAT_TIER,
    CHAT_TIERS,
    ELAN_TYPE,
    is_tier_of_tags,
    tier_text,
)
from sociolect.errors import SociolectError
from sociolect.outputs import check_safe_to_write, replacing

_ASSOCIATION = "Symbolic_Association"
_CHAT_TIER_START = re.compile(r"(?m)^(?=[@*%]|[ \t]+[@*%][\w ]+:\s)")
# Comments are matched too, so that a tier inside one is skipped.
_ELAN_TIER = re.compile(rb"<!--.*?-->|(?P<tier><TIER\s[^>]*?(?:/>|>.*?</TIER>)\s*)", re.DOTALL)
# The elements that ELAN's schema puts after the tiers, and after the constraints.
_FINAL_ELEMENTS = "CONTROLLED_VOCABULARY|LEXICON_REF|REF_LINK_SET|EXTERNAL_REF|/ANNOTATION_DOCUMENT"
_AFTER_TIERS = re.compile(
    rf"<(LINGUISTIC_TYPE|LOCALE|LANGUAGE|CONSTRAINT|{_FINAL_ELEMENTS})[\s>]".encode()
)
_AFTER_CONSTRAINTS = re.compile(rf"<({_FINAL_ELEMENTS})[\s>]".encode())


def write_tagged_copies(
    tagged: Mapping[str, Conversation],
    source: Path,
    reading: Reading,
    folder: Path,
    inputs: Sequence[Path],
) -> list[Path]:
    """Copy each ELAN or CHAT file of a corpus with a tier of tags, and return the copies' paths.

    Args:
        tagged: The tagged conversations, by id.
        source: The corpus's file or folder.
        reading: How the corpus was read.
        folder: Where the copies go, in the same subfolders as the originals.
        inputs: The files that were read, which no copy may replace.
    """
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise SociolectError(f"{folder} is in the corpus's own folder. Name one outside it.")
    copies = {}
    for file in corpus_files(source):
        relative_path = Path(file.name) if file == source else file.relative_to(source)
        full_name = "/".join([*relative_path.parent.parts, stem(file)])
        conversation = tagged.get(full_name) or tagged.get(stem(file))
        add_tags = _TAG_WRITERS.get(file.suffix.lower())
        if conversation and add_tags:
            check_safe_to_write(folder / relative_path, inputs)
            utterances = {utterance.number: utterance for utterance in conversation.utterances}
            copies[folder / relative_path] = add_tags(file, utterances, reading.afresh())
    if not copies or reading.join_files:
        raise SociolectError(f"{source} has no .eaf or .cha file that is a conversation by itself.")
    for path, content in copies.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return list(copies)


def _tagged_chat(file: Path, utterances: Mapping[int, Utterance], reading: Reading) -> bytes:
    """Return a CHAT file's bytes with a tier of language tags below each main tier.

    It replaces any such tier that `sociolect tag` wrote before.
    """
    text = file.read_bytes().decode(reading.encoding)
    tiers: list[tuple[str, Utterance | None]] = []  # each tier, and a main tier's utterance
    tier_names = set()
    number = 0
    for tier in _CHAT_TIER_START.split(text):
        if tier.lstrip("\ufeff \t").startswith("*"):
            number += 1
            tiers.append((tier, utterances.get(number)))
            continue
        name, _, value = normalize("NFC", tier).partition(":")
        name = name.strip().lower()
        words = utterances[number].words if number in utterances else ()
        is_old_tag_tier = CHAT_TIERS.fullmatch(name) and is_tier_of_tags(value, words)
        if not is_old_tag_tier:
            tiers.append((tier, None))
            tier_names.add(name)

    tag_tier_name = _unused_name(CHAT_TIER, "", tier_names)
    line_end = "\r\n" if "\r\n" in text else "\n"
    lines = []
    for tier, utterance in tiers:
        lines.append(tier)
        if utterance:
            if not tier.endswith("\n"):
                lines.append(line_end)
            lines.append(f"{tag_tier_name}:\t{tier_text(utterance)}{line_end}")
    return "".join(lines).encode(reading.encoding)


def _tagged_elan(file: Path, utterances: Mapping[int, Utterance], reading: Reading) -> bytes:
    """Return an ELAN file's bytes with a tier of language tags under each speech tier.

    It replaces any such tier that `sociolect tag` wrote before.
    """
    turns = turns_from_tiers(file, read_elan_tiers(file, reading), reading)
    tags_by_annotation = {
        turn.id: tier_text(utterances[number])
        for number, turn in enumerate(turns, start=1)
        if number in utterances
    }
    content = _without_tag_tiers(file.read_bytes())
    root = fromstring(content)
    new_elements = list(_build_tag_tiers(root, tags_by_annotation))
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{ELAN_TYPE}']") is None:
        tier_type = Element(
            "LINGUISTIC_TYPE",
            LINGUISTIC_TYPE_ID=ELAN_TYPE,
            TIME_ALIGNABLE="false",
            CONSTRAINTS=_ASSOCIATION,
        )
        new_elements.append(tier_type)
    content = _insert_elements(file, content, _AFTER_TIERS, new_elements)
    if f'STEREOTYPE="{_ASSOCIATION}"'.encode() in content:
        return content
    constraint = Element("CONSTRAINT", STEREOTYPE=_ASSOCIATION)
    return _insert_elements(file, content, _AFTER_CONSTRAINTS, [constraint])


def _without_tag_tiers(content: bytes) -> bytes:
    """Remove the language tiers that `sociolect tag` wrote from an ELAN file, and no other byte."""
    tiers = iter(fromstring(content).findall("TIER"))

    def replacement(match: re.Match[bytes]) -> bytes:
        if not match["tier"]:  # an XML comment
            return match.group()
        tier = next(tiers, None)
        return b"" if tier is not None and is_stored_tags_tier(tier) else match.group()

    return _ELAN_TIER.sub(replacement, content)


def _build_tag_tiers(root: Element, tags_by_annotation: Mapping[str, str]) -> Iterator[Element]:
    """Yield a new ELAN tier of language tags for each tier that has tagged annotations.

    `tags_by_annotation` is keyed by annotation id. The new elements get ids that the file lacks.
    """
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
            if tagged_id not in tags_by_annotation:
                continue
            entry = SubElement(
                SubElement(tier, "ANNOTATION"),
                "REF_ANNOTATION",
                ANNOTATION_ID=_unused_name("tags", f"-{tagged_id}", annotation_ids),
                ANNOTATION_REF=tagged_id,
            )
            SubElement(entry, "ANNOTATION_VALUE").text = tags_by_annotation[tagged_id]
        if len(tier):
            yield tier


def _unused_name(prefix: str, suffix: str, used_names: Collection[str]) -> str:
    """Join a prefix and a suffix, with a number from 2 between them if that name is in use."""
    name = f"{prefix}{suffix}"
    number = 1
    while name in used_names:
        number += 1
        name = f"{prefix}{number}{suffix}"
    return name


def _insert_elements(
    file: Path, content: bytes, before: re.Pattern[bytes], elements: list[Element]
) -> bytes:
    """Insert XML elements into a file's content, before the first match of a pattern.

    They are written in ASCII, so they fit the file's own encoding.
    """
    match = before.search(content)
    if not match:
        raise SociolectError(f"{file} isn't in UTF-8. Open it in ELAN, and save it again.")
    for element in elements:
        indent(element, "    ", level=1)
    new_xml = b"".join(tostring(element) + b"\n    " for element in elements)
    return content[: match.start()] + new_xml + content[match.start() :]


_TAG_WRITERS = {".cha": _tagged_chat, ".eaf": _tagged_elan}
