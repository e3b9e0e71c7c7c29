"""Read ELAN's `.eaf` files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, parse

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import MAX_DOCUMENT, Reading, too_large
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import tiered
from sociolect.corpora.tag_tiers import ELAN_TYPE, has_tier_entries
from sociolect.errors import SociolectError

_INSTANT = 1e-6  # seconds
Times = dict[str, tuple[float, float]]  # by an annotation's id


class _Annotations(NamedTuple):
    """A tier's annotations by their ids: their texts, and where they stand.

    Attributes:
        aligned: The first and the last time slot of those that have such.
        referring: For the others, the annotation that each depends on, and the one before it.
    """

    texts: dict[str, str]
    aligned: dict[str, tuple[str, str]]
    referring: dict[str, tuple[str, str | None]]

    @classmethod
    def of(cls, tier: Element) -> "_Annotations":
        found = cls({}, {}, {})
        for one in tier.iterfind("ANNOTATION/*"):
            name, about = one.attrib["ANNOTATION_ID"], one.attrib
            found.texts[name] = normalize("NFC", one.findtext("ANNOTATION_VALUE", "")).strip()
            if one.tag == "REF_ANNOTATION":
                found.referring[name] = about["ANNOTATION_REF"], about.get("PREVIOUS_ANNOTATION")
            else:
                found.aligned[name] = about["TIME_SLOT_REF1"], about["TIME_SLOT_REF2"]
        return found


def read_elan(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. XML names its own encoding."""
    return tiered(path, read_tiers(path, reading), reading)


def read_tiers(path: Path, reading: Reading) -> list[Tier]:
    """Read a file's tiers. Those that `tag` wrote go into the spans that they are about."""
    root = _parse(path)
    our_elements = list(filter(is_our_tier, root.findall("TIER")))
    elements = [element for element in root.findall("TIER") if element not in our_elements]
    participants = {element.get("TIER_ID"): element.get("PARTICIPANT", "") for element in elements}
    tiers = []
    try:
        annotations_by_tier = list(map(_Annotations.of, elements))
        times, untimed = _times(root, annotations_by_tier)
        tags = {}
        for annotations in map(_Annotations.of, our_elements):
            for name, text in annotations.texts.items():
                tagged_name, _ = annotations.referring[name]
                tags[tagged_name] = text
        for element, annotations in zip(elements, annotations_by_tier, strict=True):
            spans = [
                Span(*times[name], text, times[name][0] not in untimed, name, tags.get(name, ""))
                for name, text in annotations.texts.items()
            ]
            filled = sorted((span for span in spans if span.text), key=lambda span: span.start)
            reading.skipped["empty annotation"] += len(spans) - len(filled)
            parent = element.get("PARENT_REF", "")
            participant = element.get("PARTICIPANT") or participants.get(parent, "")
            tier = Tier(
                name=normalize("NFC", element.attrib["TIER_ID"]),
                spans=filled,
                participant=normalize("NFC", participant),
                parent=normalize("NFC", parent),
                language=element.get("LANG_REF", ""),
            )
            tiers.append(tier)
    except (KeyError, ValueError) as error:
        problem = f"the annotation or time slot {error} is missing, or has no place in time"
        raise SociolectError(f"{path}: {problem}. Open it in ELAN, and save it again.") from error
    return tiers


def is_our_tier(tier: Element) -> bool:
    """Whether `tag` wrote a tier. A user may have given its type to a tier of her own."""
    if tier.get("LINGUISTIC_TYPE_REF") != ELAN_TYPE:
        return False
    texts = (value.text or "" for value in tier.iterfind("ANNOTATION/REF_ANNOTATION/*"))
    return any(map(has_tier_entries, texts))


def _parse(path: Path) -> Element:
    if path.stat().st_size > MAX_DOCUMENT:
        raise too_large(path)
    if path.suffix.lower() == ".gz":
        raise SociolectError(f"{path}: an ELAN file can't be read gzipped. Unpack it.")
    if b"<!DOCTYPE" in path.read_bytes().replace(b"\0", b""):  # its entities could be of any size
        raise SociolectError(f"{path} has a DOCTYPE, which ELAN never writes. Remove it.")
    try:
        return parse(path).getroot()
    except (ParseError, LookupError, ValueError) as error:  # the last two are for its encoding
        raise SociolectError(f"{path} can't be read as ELAN's XML: {error}.") from error


def _times(root: Element, tiers: Sequence[_Annotations]) -> tuple[Times, set[float]]:
    """Every annotation's times, and those that only keep the order of talk that has none.

    Annotations that divide a parent share its stretch equally.
    """
    times: Times = {}
    children: dict[str, list[list[str]]] = defaultdict(list)
    given = {s.attrib["TIME_SLOT_ID"]: s.get("TIME_VALUE") for s in root.iter("TIME_SLOT")}
    slots = {slot: float(ms) / 1000 for slot, ms in given.items() if ms}
    for _, aligned, referring in tiers:
        _place_between(dict(aligned.values()), slots)
        siblings = defaultdict(list)
        for name, (parent, _) in referring.items():
            siblings[parent].append(name)
        for parent, names in siblings.items():
            children[parent].append(_in_order(names, referring))
    last, untimed = 0.0, set()
    for slot in given:
        if slot not in slots:
            untimed.add(last + _INSTANT)
        last = slots.setdefault(slot, last + _INSTANT)
    for tier in tiers:
        times |= {name: (slots[start], slots[end]) for name, (start, end) in tier.aligned.items()}
    placed = list(times)
    for parent in placed:
        start, end = times[parent]
        for names in children.pop(parent, ()):
            step = (end - start) / len(names)
            for place, name in enumerate(names):
                times[name] = round(start + place * step, 9), round(start + (place + 1) * step, 9)
                if start in untimed:
                    untimed.add(times[name][0])
            placed += names
    return times, untimed


def _place_between(following: dict[str, str], slots: dict[str, float]) -> None:
    """Space a tier's time slots that have no time evenly, between the nearest that have."""
    for first in [slot for slot in following if slot in slots]:
        chain = [first]
        while chain[-1] in following and (len(chain) == 1 or chain[-1] not in slots):
            chain.append(following.pop(chain[-1]))
        if len(chain) > 2 and chain[-1] in slots:
            step = (slots[chain[-1]] - slots[first]) / (len(chain) - 1)
            slots |= {slot: slots[first] + n * step for n, slot in enumerate(chain[1:-1], 1)}


def _in_order(names: list[str], referring: Mapping[str, tuple[str, str | None]]) -> list[str]:
    """Annotations under one parent, in the order that each gives by naming the one before."""
    after = {referring[name][1]: name for name in names}
    ordered: list[str] = []
    while (name := after.pop(ordered[-1] if ordered else None, None)) is not None:
        ordered.append(name)
    return ordered if len(ordered) == len(names) else names
