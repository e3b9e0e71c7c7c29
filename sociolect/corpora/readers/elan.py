"""Read ELAN's `.eaf` files.

An aligned annotation lies between two time slots, which may or may not have a time. A reference
annotation has no slots, and depends on an annotation of the parent tier.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, parse

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import MAX_DOCUMENT, Reading, file_too_large_error
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import conversation_from_tiers
from sociolect.corpora.tag_tiers import ELAN_TYPE, has_tier_entries
from sociolect.errors import SociolectError

_PLACEHOLDER_STEP = 1e-6  # seconds between slots that have no time, to keep them in order
_TIME_DECIMALS = 9


class _Reference(NamedTuple):
    """The links of an ELAN reference annotation: its parent's id and its previous sibling's."""

    parent: str
    previous: str | None


class _TierAnnotations(NamedTuple):
    """The annotations of one ELAN tier, by their ids.

    Attributes:
        texts: The text of every annotation.
        slots: The ids of each aligned annotation's first and last time slots.
        references: What each reference annotation refers to.
    """

    texts: dict[str, str]
    slots: dict[str, tuple[str, str]]
    references: dict[str, _Reference]


class _Timeline(NamedTuple):
    """The times of all the annotations of an ELAN file.

    Attributes:
        intervals: Each annotation's start and end in seconds, by its id.
        placeholders: The times that are made up, only to keep untimed annotations in order.
    """

    intervals: dict[str, tuple[float, float]]
    placeholders: set[float]


def read_elan(path: Path, reading: Reading) -> Conversation:
    """Read an ELAN file as one conversation, in the encoding that its XML declares."""
    return conversation_from_tiers(path, read_elan_tiers(path, reading), reading)


def read_elan_tiers(path: Path, reading: Reading) -> list[Tier]:
    """Read an ELAN file's tiers.

    The language-tag tiers that the `tag` command wrote aren't returned as tiers. Their text goes
    into the `stored_tags` of the annotations that they tag.
    """
    root = _parse_xml(path)
    tag_elements = [element for element in root.findall("TIER") if is_stored_tags_tier(element)]
    elements = [element for element in root.findall("TIER") if element not in tag_elements]
    participants = {element.get("TIER_ID"): element.get("PARTICIPANT", "") for element in elements}
    tiers = []
    try:
        annotations_by_tier = [_parse_annotations(element) for element in elements]
        timeline = _build_timeline(root, annotations_by_tier)
        stored_tags = _stored_tags_by_annotation(tag_elements)
        for element, annotations in zip(elements, annotations_by_tier, strict=True):
            parent = element.get("PARENT_REF", "")
            participant = element.get("PARTICIPANT") or participants.get(parent, "")
            spans = _build_spans(annotations, timeline, stored_tags, reading)
            tier = Tier(
                name=normalize("NFC", element.attrib["TIER_ID"]),
                spans=spans,
                participant=normalize("NFC", participant),
                parent=normalize("NFC", parent),
                language=element.get("LANG_REF", ""),
            )
            tiers.append(tier)
    except (KeyError, ValueError) as error:
        problem = f"the annotation or time slot {error} is missing, or has no place in time"
        raise SociolectError(f"{path}: {problem}. Open it in ELAN, and save it again.") from error
    return tiers


def is_stored_tags_tier(tier: Element) -> bool:
    """Return whether the `tag` command wrote an ELAN tier.

    Its type isn't proof, since a user may have given that to another tier.
    """
    if tier.get("LINGUISTIC_TYPE_REF") != ELAN_TYPE:
        return False
    texts = (value.text or "" for value in tier.iterfind("ANNOTATION/REF_ANNOTATION/*"))
    return any(map(has_tier_entries, texts))


def _parse_xml(path: Path) -> Element:
    """Return an ELAN file's root element, or raise if it is too large, gzipped or malformed."""
    if path.stat().st_size > MAX_DOCUMENT:
        raise file_too_large_error(path)
    if path.suffix.lower() == ".gz":
        raise SociolectError(f"{path}: an ELAN file can't be read gzipped. Unpack it.")
    # A DOCTYPE's entities could expand to any size. Without zero bytes, it is found in UTF-16 too.
    if b"<!DOCTYPE" in path.read_bytes().replace(b"\0", b""):
        raise SociolectError(f"{path} has a DOCTYPE, which ELAN never writes. Remove it.")
    try:
        return parse(path).getroot()
    except (ParseError, LookupError, ValueError) as error:  # the last two are for its encoding
        raise SociolectError(f"{path} can't be read as ELAN's XML: {error}.") from error


def _parse_annotations(tier: Element) -> _TierAnnotations:
    """Collect the annotations of a TIER element by their ids."""
    annotations = _TierAnnotations(texts={}, slots={}, references={})
    for element in tier.iterfind("ANNOTATION/*"):
        attributes = element.attrib
        annotation_id = attributes["ANNOTATION_ID"]
        text = element.findtext("ANNOTATION_VALUE", "")
        annotations.texts[annotation_id] = normalize("NFC", text).strip()
        if element.tag == "REF_ANNOTATION":
            annotations.references[annotation_id] = _Reference(
                parent=attributes["ANNOTATION_REF"], previous=attributes.get("PREVIOUS_ANNOTATION")
            )
        else:
            slots = (attributes["TIME_SLOT_REF1"], attributes["TIME_SLOT_REF2"])
            annotations.slots[annotation_id] = slots
    return annotations


def _stored_tags_by_annotation(tag_tiers: Sequence[Element]) -> dict[str, str]:
    """Map each ELAN annotation's id to the language tags that the `tag` command stored for it."""
    stored_tags = {}
    for tier in tag_tiers:
        annotations = _parse_annotations(tier)
        for annotation_id, text in annotations.texts.items():
            stored_tags[annotations.references[annotation_id].parent] = text
    return stored_tags


def _build_spans(
    annotations: _TierAnnotations,
    timeline: _Timeline,
    stored_tags: Mapping[str, str],
    reading: Reading,
) -> list[Span]:
    """Return a tier's annotations as spans in order of time. Empty ones are counted as skipped."""
    spans = []
    for annotation_id, text in annotations.texts.items():
        start, end = timeline.intervals[annotation_id]
        if not text:
            reading.skipped["empty annotation"] += 1
            continue
        span = Span(
            start=start,
            end=end,
            text=text,
            is_timed=start not in timeline.placeholders,
            id=annotation_id,
            stored_tags=stored_tags.get(annotation_id, ""),
        )
        spans.append(span)
    return sorted(spans, key=lambda span: span.start)


def _build_timeline(root: Element, tiers: Sequence[_TierAnnotations]) -> _Timeline:
    """Work out the start and end of every annotation in an ELAN file."""
    milliseconds_by_slot = {
        slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")
    }
    slot_times = {
        slot: float(milliseconds) / 1000
        for slot, milliseconds in milliseconds_by_slot.items()
        if milliseconds
    }
    for tier in tiers:
        _interpolate_slot_times(tier, slot_times)

    timeline = _Timeline(intervals={}, placeholders=set())
    previous_time = 0.0
    for slot in milliseconds_by_slot:
        if slot not in slot_times:
            slot_times[slot] = previous_time + _PLACEHOLDER_STEP
            timeline.placeholders.add(slot_times[slot])
        previous_time = slot_times[slot]

    for tier in tiers:
        for annotation_id, (start_slot, end_slot) in tier.slots.items():
            timeline.intervals[annotation_id] = (slot_times[start_slot], slot_times[end_slot])
    _add_reference_annotations(tiers, timeline)
    return timeline


def _interpolate_slot_times(tier: _TierAnnotations, slot_times: dict[str, float]) -> None:
    """Add a tier's untimed slots to `slot_times`, evenly spaced between the nearest timed ones."""
    next_slots = dict(tier.slots.values())
    timed_slots = [slot for slot in next_slots if slot in slot_times]
    for first_slot in timed_slots:
        untimed_slots = []
        last_slot = next_slots.pop(first_slot)
        while last_slot in next_slots and last_slot not in slot_times:
            untimed_slots.append(last_slot)
            last_slot = next_slots.pop(last_slot)
        if last_slot not in slot_times:
            continue
        start = slot_times[first_slot]
        step = (slot_times[last_slot] - start) / (len(untimed_slots) + 1)
        for position, slot in enumerate(untimed_slots, start=1):
            slot_times[slot] = start + position * step


def _add_reference_annotations(tiers: Sequence[_TierAnnotations], timeline: _Timeline) -> None:
    """Add the reference annotations to a timeline. Siblings share their parent's time equally."""
    sibling_groups_by_parent: dict[str, list[list[str]]] = defaultdict(list)
    for tier in tiers:
        siblings_by_parent = defaultdict(list)
        for annotation_id, reference in tier.references.items():
            siblings_by_parent[reference.parent].append(annotation_id)
        for parent, siblings in siblings_by_parent.items():
            sibling_groups_by_parent[parent].append(_order_siblings(siblings, tier.references))

    queue = list(timeline.intervals)  # it grows, since a child may have children
    for parent in queue:
        parent_start, parent_end = timeline.intervals[parent]
        for siblings in sibling_groups_by_parent.pop(parent, ()):
            step = (parent_end - parent_start) / len(siblings)
            for index, annotation_id in enumerate(siblings):
                start = round(parent_start + index * step, _TIME_DECIMALS)
                end = round(parent_start + (index + 1) * step, _TIME_DECIMALS)
                timeline.intervals[annotation_id] = (start, end)
                if parent_start in timeline.placeholders:
                    timeline.placeholders.add(start)
            queue += siblings


def _order_siblings(siblings: list[str], references: Mapping[str, _Reference]) -> list[str]:
    """Order one parent's annotations by their PREVIOUS_ANNOTATION links, if those join them all."""
    next_by_previous = {references[sibling].previous: sibling for sibling in siblings}
    ordered = []
    previous = None
    while previous in next_by_previous:
        previous = next_by_previous.pop(previous)
        ordered.append(previous)
    return ordered if len(ordered) == len(siblings) else siblings
