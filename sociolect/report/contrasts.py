"""The listener contrast as sentences and tables."""

from collections.abc import Mapping
from typing import Any

from sociolect.errors import listed
from sociolect.evidence import LEVEL, counted
from sociolect.report.tables import Cell, Table, p_value
from sociolect.studies.statistics import holm
from sociolect.style.kit import StyleKit

_PEOPLE = {"female": "women", "male": "men"}
_NAMED = 4  # values of the speaker that one sentence gives figures for


def contrast_finding(kit: StyleKit) -> str:
    """What the contrast shows for each value of the speaker, in sentences to quote."""
    attribute, controls = kit.settings["data"]["attribute"], kit.settings["controls"]
    every = {_group(attribute, value): own for value, own in kit.metrics["contrast"].items()}
    tested = {name: own for name, own in every.items() if not own["no_power"]}
    corrected = dict(zip(tested, holm([own["p"] for own in tested.values()]), strict=True))
    clear = [n for n, own in tested.items() if corrected[n] <= LEVEL and not _rests_on_pairs(own)]

    def among(names: list[str]) -> str:
        return listed(
            (f"among {n} ({_figures(tested[n], controls)})" for n in names), _NAMED, " and "
        )

    held = f", with {listed(controls)} held fixed" if controls else ""
    subject = f"the listener's {attribute}"
    sentences = [f"Replies differ by {subject} {among(clear)}{held}."] * bool(clear)
    if unclear := [name for name in tested if name not in clear]:
        sentences.append(f"The evidence that {subject} matters falls short {among(unclear)}{held}.")
    if powerless := [name for name in every if name not in tested]:
        sentences.append(
            f"This corpus can't tell whether {subject} matters among "
            f"{listed(powerless, _NAMED, ' or ')}."
        )
    between = [name for name, own in tested.items() if own["design"] == "between speakers"]
    if between:
        sentences.append(
            f"Few {listed(between, _NAMED, ' or ')} have more than one kind of listener, so their "
            "test is between speakers, which is weaker evidence."
        )
    elif tested:
        sentences.append("The test is within speakers, and permutes whole listeners.")
    return " ".join(sentences)


def _group(attribute: str, value: str) -> str:
    return (attribute == "gender" and _PEOPLE.get(value)) or f"speakers of {attribute} {value}"


def _rests_on_pairs(result: Mapping[str, Any]) -> bool:
    """Whether a small p goes once each conversation counts for one of its speakers only."""
    return result["p"] <= LEVEL and not (result["p_one_direction"] or 1) <= LEVEL


def _figures(result: Mapping[str, Any], controls: list[str]) -> str:
    p = f"p = {result['p']:.2g}"
    if controls and result["p"] > LEVEL >= result["p_uncontrolled"]:
        p += f", but {result['p_uncontrolled']:.2g} without the controls"
    if _rests_on_pairs(result):
        p += f", but {result['p_one_direction'] or 1:.2g} with one speaker of each conversation"
    return (
        f"{p}; {counted(result['speakers'], 'speaker')}, {counted(result['listeners'], 'listener')}"
    )


def contrast_table(kit: StyleKit) -> Table:
    """A row for each value of the speaker: without the controls, with them, and the check."""
    controls = listed(kit.settings["controls"])
    ways = {"none": "_uncontrolled"} | ({controls: ""} if controls else {})
    rows: list[tuple[Cell, ...]] = []
    for value, own in kit.metrics["contrast"].items():
        people = own["speakers"], own["listeners"], own["conversations"]
        for held, key in ways.items():
            check = own["p_one_direction"] if held == (controls or "none") else None
            rows.append(
                (value, held, *people, own[f"ratio{key}"], *map(p_value, (own[f"p{key}"], check)))
            )
    title = (
        f"The listener contrast: how closely words go with the listener's "
        f"{kit.settings['data']['attribute']}, as a ratio to chance"
    )
    columns = (
        "speaker",
        "control",
        "speakers",
        "listeners",
        "conversations",
        "ratio",
        "p",
        "p check",
    )
    return Table("contrast", title, columns, rows, names=2)


def contrast_words(kit: StyleKit, most: int | None = None) -> Table:
    """For each value of the speaker, its words, or the `most` that go most with one listener."""
    rows = [
        (
            value,
            word["word"],
            word["towards"],
            word["rates"][word["towards"]],
            word["others"],
            word["z"],
            p_value(word["q"]),
        )
        for value, own in kit.metrics["contrast"].items()
        for word in own["words"][:most]
    ]
    title = (
        "Uses per thousand words, to the listeners that a word goes with and to the others. "
        f"Only a q under {LEVEL} singles a word out"
    )
    columns = ("speaker", "word", "more to", "rate", "to others", "z", "q")
    return Table("contrast-words", title, columns, rows, names=2)
