"""Read ELAN's `.eaf` files."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import MAX_DOCUMENT, Reading, too_large
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import tiered
from sociolect.errors import SociolectError

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
Times = dict[str, tuple[float, float]]  # by an annotation's id


def read_elan(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. XML names its own encoding."""
    document = _parse(path)
    participants = {name: tier[2].get("PARTICIPANT", "") for name, tier in document.tiers.items()}
    try:
        times, tiers = _times(document), []
        for name, (aligned, referring, about, _) in document.tiers.items():
            texts = {i: a[2] for i, a in aligned.items()} | {i: r[1] for i, r in referring.items()}
            spans = [Span(*times[i], normalize("NFC", text).strip()) for i, text in texts.items()]
            said = sorted((span for span in spans if span.text), key=lambda span: span.start)
            reading.skipped["empty annotation"] += len(spans) - len(said)
            above = about.get("PARENT_REF", "")
            whose = about.get("PARTICIPANT") or participants.get(above, "")
            names = (name, whose, above)
            own, participant, parent = (normalize("NFC", text) for text in names)
            tiers.append(Tier(own, said, participant, parent))
    except KeyError as error:
        problem = f"the annotation or time slot {error} is missing, or has no place in time"
        raise SociolectError(f"{path}: {problem}. Open it in ELAN, and save it again.") from error
    return tiered(path, tiers, reading)


def _parse(path: Path) -> Any:
    from pympi.Elan import Eaf, parse_eaf

    if path.stat().st_size > MAX_DOCUMENT:
        raise too_large(path)
    if path.suffix.lower() == ".gz":
        raise SociolectError(f"{path}: an ELAN file can't be read gzipped. Unpack it.")
    if b"<!DOCTYPE" in path.read_bytes().replace(b"\0", b""):  # its entities could be of any size
        raise SociolectError(f"{path} has a DOCTYPE, which ELAN never writes. Remove it.")
    document = Eaf()
    document.tiers.clear()
    document.adocument[_SCHEMA] = ""  # pympi expects it, and programs other than ELAN omit it
    try:
        parse_eaf(path, document, suppress_version_warning=True)
    except Exception as error:  # pympi raises a bare one for bad XML, and others for a bad field
        cause = error.__context__ or f"{type(error).__name__} {error}"
        raise SociolectError(f"{path} can't be read as ELAN's XML: {cause}.") from error
    return document


def _times(document: Any) -> Times:
    """Every annotation's times. Those that divide a parent share its stretch equally."""
    times: Times = {}
    children: dict[str, list[list[str]]] = defaultdict(list)
    slots = {slot: ms / 1000 for slot, ms in document.timeslots.items() if ms is not None}
    for aligned, referring, *_ in document.tiers.values():
        _place_between({start: end for start, end, *_ in aligned.values()}, slots)
        siblings = defaultdict(list)
        for name, (parent, *_) in referring.items():
            siblings[parent].append(name)
        for parent, names in siblings.items():
            children[parent].append(_in_order(names, referring))
    last = 0.0
    for slot in document.timeslots:  # talk that was never aligned keeps its place in the file
        last = slots.setdefault(slot, last)
    for aligned, *_ in document.tiers.values():
        times |= {name: (slots[start], slots[end]) for name, (start, end, *_) in aligned.items()}
    placed = list(times)
    for parent in placed:
        start, end = times[parent]
        for names in children.pop(parent, ()):
            step = (end - start) / len(names)
            for place, name in enumerate(names):
                times[name] = round(start + place * step, 6), round(start + (place + 1) * step, 6)
            placed += names
    return times


def _place_between(following: dict[str, str], slots: dict[str, float]) -> None:
    """Space a tier's time slots that have no time evenly, between the nearest that have."""
    for first in [slot for slot in following if slot in slots]:
        chain = [first]
        while chain[-1] in following and (len(chain) == 1 or chain[-1] not in slots):
            chain.append(following.pop(chain[-1]))
        if len(chain) > 2 and chain[-1] in slots:
            step = (slots[chain[-1]] - slots[first]) / (len(chain) - 1)
            slots |= {slot: slots[first] + n * step for n, slot in enumerate(chain[1:-1], 1)}


def _in_order(names: list[str], referring: Mapping[str, Any]) -> list[str]:
    """Annotations under one parent, in the order that each gives by naming the one before."""
    after = {referring[name][2]: name for name in names}
    ordered: list[str] = []
    while (name := after.pop(ordered[-1] if ordered else None, None)) is not None:
        ordered.append(name)
    return ordered if len(ordered) == len(names) else names
