"""The pages of a style kit, and of a neural classifier's run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from sociolect.corpora.tables import read_output_table
from sociolect.results.charts import MOST_STYLES, Bar, Chart, bars, heat_map
from sociolect.results.evidence import NO_INTERVAL, About, corpus_title, people_and_conversations
from sociolect.results.methods import STYLE_PAPER, software
from sociolect.results.page import Block, Choice, Page, Personal, Searchable, Settings, data_table
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.style.kit import StyleKit
from sociolect.style.report import (
    CONFUSION_AXES,
    confusion_table,
    contrast_finding,
    contrast_table,
    contrast_words,
    f1_table,
    kit_summary,
    no_word_stands_out,
    pivot_free_table,
    pivots_table,
    scheme_name,
    standing_out,
    word_findings,
)
from sociolect.style.schemes import STYLE_DESCRIPTIONS
from sociolect.style.settings import CLASSIFIER_TITLES

_PIVOTS = 2000  # of a scheme
_WITHIN = (
    "“More to” compares each speaker with herself. The rates pool all speakers, so those who say "
    "most count most, and they can point the other way."
)
_LABELS = (
    STYLE_DESCRIPTIONS
    | CLASSIFIER_TITLES
    | {"f1": "macro F1", "control": "held fixed"}
    | {"p check": "p, one speaker each", "count": "documents", "others": "rate in the others"}
)


def kit_page(kit: StyleKit) -> Page:
    """The page of a kit's scores, and each scheme's confusions, lengths and pivots."""
    data = kit.settings["data"]
    about = About(**kit.results.about or {"corpus": corpus_title(data["corpus"])})
    scores = "; and ".join(_best_score(kit, scheme) for scheme in kit.results.f1)
    findings = [
        " ".join([contrast_finding(kit), *word_findings(kit), *no_word_stands_out(kit)]),
        f"At naming the style, the best classifier has a macro F1 of {scores}.",
    ]
    # The finest scheme that can be drawn comes first.
    sizes = {name: len(own) for name, own in kit.schemes.items()}
    finest = sorted(sizes, key=lambda name: (sizes[name] > MOST_STYLES, -sizes[name]))
    config = kit.folder / "config.yaml"
    settings = Settings.read(config) if config.exists() else Settings(config.name, kit.settings)
    sections: dict[str, list[Block]] = {
        "Does the listener matter?": list(_listener(kit)),
        "Scores": [_plain(f1_table(kit)), NO_INTERVAL],
        "The styles": [
            "These describe groups in one corpus, topics included. They say nothing of any person.",
            Choice("Scheme", {scheme: _scheme(kit, scheme) for scheme in finest}),
        ],
        "Data and settings": [*data_table(about), settings],
    }
    title = f"How replies differ by {data['attribute']} in {about.corpus}"
    tested = (
        "The listener contrast correlates each word's use with the listener's value, with the "
        "speaker and any controls held fixed, and tests that by permuting the values among whole "
        "listeners. "
    ) * bool(kit.results.contrast)
    methods = (
        f"Classifiers read documents of {data['pool']} replies in one style. {tested}"
        f"{software({'sociolect': kit.made_with}, STYLE_PAPER)}"
    )
    return Page(
        title=title,
        about=about,
        findings=findings,
        sections=sections,
        warnings=kit.warnings,
        methods=methods,
        personal=word_findings(kit),
        summary=kit_summary(kit),
        chart=_contrast_chart(kit) or _f1_chart(kit),
    )


def _contrast_chart(kit: StyleKit) -> Chart | None:
    attribute = kit.settings["data"]["attribute"]
    values = [
        Bar(f"{attribute}: {value}", "", contrast["ratio"], mark=1)
        for value, contrast in (kit.results.contrast or {}).items()
        if contrast["ratio"] is not None and not contrast["no_power"]
    ]
    if not values:
        return None
    title = "How closely words go with the listener"
    chart = bars("contrast", title, ("Ratio to chance", "Speakers"), values)
    return chart.with_key("A diamond is chance.")


def _f1_chart(kit: StyleKit) -> Chart:
    values = [
        Bar(scheme, "", max(scores.values()), mark=1 / len(kit.schemes[scheme]))
        for scheme, scores in kit.results.f1.items()
    ]
    chart = bars("f1", "The best classifier of each scheme", ("Macro F1", ""), values)
    return chart.with_key("A diamond is chance.")


def _plain(table: Table) -> Table:
    return table.relabelled(_LABELS, "classifier", "style", "true", "removed")


def _best_score(kit: StyleKit, scheme: str) -> str:
    about = scheme_name(kit, scheme)
    if behind := kit.results.support.get(scheme):
        about += f"; {people_and_conversations(behind)}"
    best, chance = max(kit.metrics["f1"][scheme].values()), 1 / len(kit.schemes[scheme])
    return f"{best:.2f}, where chance is {chance:.2f} ({about})"


def _listener(kit: StyleKit) -> Iterator[Block]:
    if kit.results.contrast:
        yield _plain(contrast_table(kit))
        if (words := contrast_words(kit, _PIVOTS // len(kit.results.contrast))).rows:
            yield Personal([Searchable(words, ["word"]), _WITHIN])
        if no_word_stands_out(kit):
            yield "Any words that are listed could be there by chance."
        if standing := standing_out(kit):
            hint = (
                f"People may vary a word such as “{standing[0]}” by who their listener is, or by "
                "how she talks. The command sociolect variable tells those apart."
            )
            yield Personal([hint])


def _scheme(kit: StyleKit, scheme: str) -> list[Block]:
    own, lengths = kit.schemes[scheme], kit.results.length[scheme]
    values = [
        Bar(s.description, "", lengths[s.code]["mean"], mark=lengths[s.code]["median"]) for s in own
    ]
    confusions = {
        CLASSIFIER_TITLES[name]: [
            heat_map(_plain(confusion_table(kit, scheme, name)), CONFUSION_AXES)
        ]
        for name in kit.results.f1[scheme]
    }
    pivots = pivots_table(kit, scheme)
    if len(pivots.rows) > _PIVOTS:
        pivots = pivots_table(kit, scheme, _PIVOTS // len(own))
    none = "No word is a pivot. A lower pivots.min_count may find some."
    return [
        Personal([Searchable(_plain(pivots), ["word", "example"])]) if pivots.rows else none,
        heat_map(_plain(pivot_free_table(kit, scheme)), ("Style", "Pivots removed", "Recall")),
        bars(f"lengths-{scheme}", "Reply lengths", ("Words in a reply", "Style"), values).with_key(
            "A bar is the mean, and a diamond the median."
        ),
        Choice("Confusions of", confusions),
    ]


def classifier_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a classifier's scores and confusions, from an evaluation's folder."""
    guesses = [
        (row["style"], row["predicted"]) for row in read_output_table(folder / PREDICTIONS_FILE)
    ]
    styles = sorted({style for guess in guesses for style in guess})
    counts, sizes = Counter(guesses), Counter(style for style, _ in guesses)
    rows: list[list[Cell]] = [
        [true, *(counts[true, s] / sizes[true] for s in styles)] for true in sorted(sizes)
    ]
    title = "The share of each style's documents given to each style"
    confusion = Table("confusion", title, ("true", *styles), rows).relabelled(
        STYLE_DESCRIPTIONS, "true"
    )
    guessing, commonest = 1 / len(styles), max(sizes.values()) / len(guesses)
    finding = (
        f"On {len(guesses):,} documents of pooled replies, the classifier names "
        f"the style with macro F1 {scores['f1']:.2f}, and gets "
        f"{scores['accuracy']:.0%} right. The baseline of guessing gets {guessing:.0%}. "
        f"Always naming the commonest style gets {commonest:.0%}."
    )
    chart = heat_map(confusion, CONFUSION_AXES)
    accuracies = [
        ("the classifier", scores["accuracy"]),
        ("baseline: guessing", guessing),
        ("baseline: the commonest style", commonest),
    ]
    table = Table("accuracy", "The share of documents told right", ("by", "accuracy"), accuracies)
    lines = [
        f"The classifier names the style of {scores['accuracy']:.0%} of the documents.",
        f"Guessing gets {guessing:.0%}, and always naming the commonest style {commonest:.0%}.",
    ]
    shares = [Bar(name, "", 100 * accuracy) for name, accuracy in accuracies]
    return Page(
        title="Telling styles apart",
        about=about,
        findings=[finding],
        sections={"Scores": [table, chart]},
        summary=Summary("Can a classifier tell the styles apart?", lines),
        chart=bars("accuracy", "The classifier and its baselines", ("Accuracy, %", ""), shares),
    )
