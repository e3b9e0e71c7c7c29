"""The page of a style kit."""

from collections.abc import Iterator

from sociolect.about import About, corpus_title
from sociolect.evidence import people_and_conversations
from sociolect.report import styles
from sociolect.report.charts import MOST_STYLES, Bar, bars, heat_map
from sociolect.report.contrasts import contrast_table, contrast_words
from sociolect.report.labels import CLASSIFIER_WORDS, CONFUSION_AXES, STYLE_WORDS
from sociolect.report.page import Block, Choice, Page, Searchable, Settings, data_table
from sociolect.report.tables import Table
from sociolect.style.kit import StyleKit

_PIVOTS = 2000  # of a scheme
_LABELS = (
    STYLE_WORDS
    | CLASSIFIER_WORDS
    | {"f1": "macro F1", "permuted": "baseline: listeners shuffled", "control": "held fixed"}
    | {"p check": "p, one speaker each", "count": "documents", "others": "rate in the others"}
)


def kit_page(kit: StyleKit) -> Page:
    """The page of a kit's scores, and each scheme's confusions, lengths and pivots."""
    data = kit.settings["data"]
    about = About(**kit.metrics.get("about", {"corpus": corpus_title(data["corpus"])}))
    scores = ", ".join(_best_score(kit, scheme) for scheme in kit.metrics["f1"])
    findings = [
        styles.finding(kit),
        f"Classifiers tell the styles apart with macro F1 up to {scores}.",
    ]
    # The finest scheme that can be drawn comes first.
    sizes = {name: len(own) for name, own in kit.schemes.items()}
    finest = sorted(sizes, key=lambda name: (sizes[name] > MOST_STYLES, -sizes[name]))
    config = kit.folder / "config.yaml"
    settings = Settings.read(config) if config.exists() else Settings(config.name, kit.settings)
    sections: dict[str, list[Block]] = {
        "Does the listener matter?": list(_listener(kit)),
        "Scores": [_plain(styles.f1(kit))],
        "The styles": [
            "These describe groups in one corpus, topics included. They say nothing of any person.",
            Choice("Scheme", {scheme: _scheme(kit, scheme) for scheme in finest}),
        ],
        "Data and settings": [*data_table(about), settings],
    }
    title = f"How replies differ by {data['attribute']} in {about.corpus}"
    return Page(title, about, findings, sections, kit.warnings)


def _plain(table: Table) -> Table:
    return table.relabelled(_LABELS, "classifier", "style", "true", "removed")


def _best_score(kit: StyleKit, scheme: str) -> str:
    about = styles.scheme_name(kit, scheme)
    if behind := kit.metrics.get("support", {}).get(scheme):
        about += f"; {people_and_conversations(behind)}"
    return f"{max(kit.metrics['f1'][scheme].values()):.2f} ({about})"


def _listener(kit: StyleKit) -> Iterator[Block]:
    if "contrast" in kit.metrics:
        yield _plain(contrast_table(kit))
        yield (
            "A ratio of 1 is what comes of dealing the values at random among the listeners. The "
            "last column repeats the test with one speaker of each conversation, since two "
            "speakers share what they talk about."
        )
        if (words := contrast_words(kit, _PIVOTS // len(kit.metrics["contrast"]))).rows:
            yield Searchable(words, ["word"])
    if "listener" in kit.metrics:
        yield _plain(styles.listener(kit))
        yield (
            "This second test has no controls, and can't tell a listener from her group. Its last "
            "row asks whether the listener matters to any kind of speaker."
        )


def _scheme(kit: StyleKit, scheme: str) -> list[Block]:
    own, lengths = kit.schemes[scheme], kit.metrics["length"][scheme]
    values = [
        Bar(s.description, "", lengths[s.code]["mean"], mark=lengths[s.code]["median"]) for s in own
    ]
    confusions = {
        CLASSIFIER_WORDS[name]: [
            heat_map(_plain(styles.confusion(kit, scheme, name)), CONFUSION_AXES)
        ]
        for name in kit.metrics["f1"][scheme]
    }
    pivots = styles.pivots(kit, scheme)
    if len(pivots.rows) > _PIVOTS:
        pivots = styles.pivots(kit, scheme, _PIVOTS // len(own))
    none = "No word is a pivot. A lower pivots.min_count may find some."
    return [
        Searchable(_plain(pivots), ["word", "example"]) if pivots.rows else none,
        heat_map(_plain(styles.pivot_free(kit, scheme)), ("Style", "Pivots removed", "Recall")),
        bars(f"lengths-{scheme}", "Reply lengths", ("Words in a reply", "Style"), values).with_key(
            "A bar is the mean, and a diamond the median."
        ),
        Choice("Confusions of", confusions),
    ]
