"""Copy a corpus's ELAN or CHAT files, with their tags as one more tier and all else unchanged."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

from sociolect.corpora import Conversation, Reading
from sociolect.corpora.files import stem
from sociolect.corpora.readers.elan import read_tiers
from sociolect.corpora.readers.tiers import turns_in
from sociolect.corpora.reading import corpus_files
from sociolect.corpora.tag_tiers import CHAT_TIER, ELAN_TYPE, tier_text
from sociolect.errors import SociolectError
from sociolect.outputs import check_free, replacing

_ASSOCIATION = "Symbolic_Association"
_OUR_XML = re.compile(
    rf'<TIER [^>]*"{ELAN_TYPE}"[^>]*(?<!/)>.*?</TIER>\s*|<(TIER|LINGUISTIC_TYPE) [^>]*"{ELAN_TYPE}"'
    r"[^>]*>\s*".encode(),
    re.DOTALL,
)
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
        talk = tagged.get("/".join([*place.parent.parts, stem(file)])) or tagged.get(stem(file))
        if talk and (writer := _WRITERS.get(file.suffix.lower())):
            check_free(folder / place, inputs)
            tiers = {said.number: tier_text(said) for said in talk.utterances}
            copies[folder / place] = writer(file, tiers, reading.afresh())
    if not copies or reading.join_files:
        raise SociolectError(f"{source} has no .eaf or .cha file that is a conversation by itself.")
    for path, content in copies.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return list(copies)


def _chat(file: Path, tiers: Mapping[int, str], reading: Reading) -> bytes:
    """Put each utterance's tags right below its main tier, in place of any earlier ones."""
    text = file.read_bytes().decode(reading.encoding)
    end, numbers = "\r\n" if "\r\n" in text else "\n", count(1)
    lines = []
    for tier in re.split(r"(?m)^(?=[@*%]|[ \t]+[@*%][\w ]+:\s)", text):
        if not tier.lstrip().lower().startswith(f"{CHAT_TIER}:"):
            lines.append(tier)
        if tier.lstrip().startswith("*") and (tags := tiers.get(next(numbers))):
            lines.append(f"{'' if tier.endswith(chr(10)) else end}{CHAT_TIER}:\t{tags}{end}")
    return "".join(lines).encode(reading.encoding)


def _elan(file: Path, tiers: Mapping[int, str], reading: Reading) -> bytes:
    """Hang a tier of tags under each tier of talk, in place of any earlier one."""
    turns = turns_in(file, read_tiers(file, reading), reading)
    tags = {turn.id: tiers[n] for n, turn in enumerate(turns, start=1) if n in tiers}
    content = _OUR_XML.sub(b"", file.read_bytes())
    kind = {"LINGUISTIC_TYPE_ID": ELAN_TYPE, "TIME_ALIGNABLE": "false", "CONSTRAINTS": _ASSOCIATION}
    added = [*_tiers(fromstring(content), tags), Element("LINGUISTIC_TYPE", kind)]
    content = _inserted(file, content, _AFTER_TIERS, added)
    if f'STEREOTYPE="{_ASSOCIATION}"'.encode() in content:
        return content
    constraint = Element("CONSTRAINT", STEREOTYPE=_ASSOCIATION)
    return _inserted(file, content, _AFTER_CONSTRAINTS, [constraint])


def _tiers(root: Element, tags: Mapping[str, str]) -> Iterator[Element]:
    for parent in root.iterfind("TIER"):
        name = parent.attrib["TIER_ID"]
        about = {"TIER_ID": f"tags@{name}", "PARENT_REF": name, "LINGUISTIC_TYPE_REF": ELAN_TYPE}
        tier = Element("TIER", about, PARTICIPANT=parent.get("PARTICIPANT", ""))
        for annotation in parent.iterfind("ANNOTATION/*"):
            if (own := annotation.attrib["ANNOTATION_ID"]) in tags:
                ids = {"ANNOTATION_ID": f"tags-{own}", "ANNOTATION_REF": own}
                entry = SubElement(SubElement(tier, "ANNOTATION"), "REF_ANNOTATION", ids)
                SubElement(entry, "ANNOTATION_VALUE").text = tags[own]
        if len(tier):
            yield tier


def _inserted(file: Path, content: bytes, before: re.Pattern[bytes], new: list[Element]) -> bytes:
    """Some XML with more elements, which are in ASCII and so fit the file's own encoding."""
    if not (place := before.search(content)):
        raise SociolectError(f"{file} isn't in UTF-8. Open it in ELAN, and save it again.")
    for element in new:
        indent(element, "    ", level=1)
    added = b"".join(tostring(element) + b"\n    " for element in new)
    return content[: place.start()] + added + content[place.start() :]


_WRITERS = {".cha": _chat, ".eaf": _elan}
