"""The page of a style kit."""

import json

from sociolect.report import styles
from sociolect.report.charts import MOST_STYLES, Bar, bars, heat_map
from sociolect.report.page import Block, Choice, Code, Page, Searchable
from sociolect.style.kit import StyleKit

_PIVOTS = 2000  # of a scheme


def kit_page(kit: StyleKit) -> Page:
    """The page of a kit's scores, and each scheme's confusions, lengths and pivots."""
    scores = (f"{max(own.values()):.2f} ({scheme})" for scheme, own in kit.metrics["f1"].items())
    findings = [styles.finding(kit)]
    findings.append(f"Classifiers tell the styles apart with macro F1 up to {', '.join(scores)}.")
    listener: list[Block] = (
        [
            styles.listener(kit),
            "If the listener made no difference, permuting the listeners would cost no accuracy.",
        ]
        if "listener" in kit.metrics
        else []
    )
    # The finest scheme that can be drawn comes first.
    sizes = {name: len(own) for name, own in kit.schemes.items()}
    finest = sorted(sizes, key=lambda name: (sizes[name] > MOST_STYLES, -sizes[name]))
    config = kit.folder / "config.yaml"
    settings = config.read_text("utf-8") if config.exists() else json.dumps(kit.settings, indent=2)
    sections: dict[str, list[Block]] = {
        "Scores": [styles.f1(kit)],
        "Does the listener matter?": listener,
        "The styles": [
            "These describe groups in one corpus, topics included. They say nothing of any person.",
            Choice("Scheme", {scheme: _scheme(kit, scheme) for scheme in finest}),
        ],
        "Settings": [Code("config.yaml", settings)],
    }
    attribute = kit.settings["data"]["attribute"]
    return Page(f"Styles by {attribute}: {kit.folder.resolve().name}", findings, sections)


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
