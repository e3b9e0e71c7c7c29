"""The page of a style kit."""

import json
from collections.abc import Iterator

from sociolect.evidence import people_and_conversations
from sociolect.report import styles
from sociolect.report.charts import MOST_STYLES, Bar, bars, heat_map
from sociolect.report.contrasts import contrast_table, contrast_words
from sociolect.report.page import Block, Choice, Code, Page, Searchable
from sociolect.style.kit import StyleKit

_PIVOTS = 2000  # of a scheme


def kit_page(kit: StyleKit) -> Page:
    """The page of a kit's scores, and each scheme's confusions, lengths and pivots."""
    scores = ", ".join(_best_score(kit, scheme) for scheme in kit.metrics["f1"])
    findings = [
        styles.finding(kit),
        f"Classifiers tell the styles apart with macro F1 up to {scores}.",
    ]
    # The finest scheme that can be drawn comes first.
    sizes = {name: len(own) for name, own in kit.schemes.items()}
    finest = sorted(sizes, key=lambda name: (sizes[name] > MOST_STYLES, -sizes[name]))
    config = kit.folder / "config.yaml"
    settings = config.read_text("utf-8") if config.exists() else json.dumps(kit.settings, indent=2)
    sections: dict[str, list[Block]] = {
        "Does the listener matter?": list(_listener(kit)),
        "Scores": [styles.f1(kit)],
        "The styles": [
            "These describe groups in one corpus, topics included. They say nothing of any person.",
            Choice("Scheme", {scheme: _scheme(kit, scheme) for scheme in finest}),
        ],
        "Settings": [Code("config.yaml", settings)],
    }
    attribute = kit.settings["data"]["attribute"]
    return Page(
        f"Styles by {attribute}: {kit.folder.resolve().name}", findings, sections, kit.warnings
    )


def _best_score(kit: StyleKit, scheme: str) -> str:
    about = styles.scheme_name(kit, scheme)
    if behind := kit.metrics.get("support", {}).get(scheme):
        about += f"; {people_and_conversations(behind)}"
    return f"{max(kit.metrics['f1'][scheme].values()):.2f} ({about})"


def _listener(kit: StyleKit) -> Iterator[Block]:
    if "contrast" in kit.metrics:
        yield contrast_table(kit)
        yield (
            "A ratio of 1 is what comes of dealing the values at random among the listeners. The "
            "last column repeats the test with one speaker of each conversation, since two "
            "speakers share what they talk about."
        )
        if (words := contrast_words(kit, _PIVOTS // len(kit.metrics["contrast"]))).rows:
            yield Searchable(words)
    if "listener" in kit.metrics:
        yield styles.listener(kit)
        yield "This second test has no controls, and can't tell a listener from her group."


def _scheme(kit: StyleKit, scheme: str) -> list[Block]:
    own, lengths = kit.schemes[scheme], kit.metrics["length"][scheme]
    values = [Bar(str(s), "", lengths[s.code]["mean"], mark=lengths[s.code]["median"]) for s in own]
    confusions = {
        name: [heat_map(styles.confusion(kit, scheme, name), ("Predicted style", "True style"))]
        for name in kit.metrics["f1"][scheme]
    }
    pivots = styles.pivots(kit, scheme)
    if len(pivots.rows) > _PIVOTS:
        pivots = styles.pivots(kit, scheme, _PIVOTS // len(own))
    return [
        Searchable(pivots) if pivots.rows else "No word is a pivot. See pivots.min_count.",
        heat_map(styles.pivot_free(kit, scheme), ("Recall of", "Pivots removed")),
        bars(
            f"lengths-{scheme}", "Reply lengths: mean, and median (◆)", ("Words", "Style"), values
        ),
        Choice("Confusions of", confusions),
    ]
