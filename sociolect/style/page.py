"""Build the report pages of a style kit, and of a neural style classifier's run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from sociolect.results.charts import MAX_HEAT_MAP_COLUMNS, Bar, Chart, bar_chart, heat_map
from sociolect.results.disclosure import private_range_ends
from sociolect.results.evidence import (
    NO_INTERVAL_NOTE,
    DataDescription,
    corpus_title,
    speakers_and_conversations_text,
)
from sociolect.results.methods import STYLE_PAPER, software_sentences
from sociolect.results.page import Block, Choice, Page, Personal, Searchable, Settings, data_table
from sociolect.results.tables import Cell, Table
from sociolect.style.kit import StyleKit
from sociolect.style.report import (
    CONFUSION_AXES,
    NO_SIGNIFICANT_WORD,
    StylePrediction,
    anonymised_range_labels,
    baseline_accuracies,
    classifier_summary,
    confusion_table,
    contrast_finding,
    contrast_table,
    contrast_words_table,
    f1_table,
    has_no_significant_word,
    kit_summary,
    pivot_free_table,
    pivots_table,
    read_style_predictions,
    significant_words,
    word_findings,
)
from sociolect.style.schemes import STYLE_DESCRIPTIONS
from sociolect.style.settings import CLASSIFIER_TITLES

_MAX_WORD_ROWS = 2000  # in a table of pivots or of contrast words
_CONTRAST_HEADING = "Does the listener matter?"
_STYLES_HEADING = "The styles"
_WITHIN_SPEAKERS_NOTE = (
    "“More to” compares each speaker with herself. The rates pool all speakers, so those who say "
    "most count most, and they can point the other way."
)
_RARE_VALUE_WARNING = (
    "Fewer than three people have one of the values that are compared, so the results describe "
    "single people. A copy for outsiders has only the classifiers' scores."
)
_CONTRAST_METHODS = (
    "The listener contrast correlates each word's use with the listener's value, with the speaker "
    "and any controls held fixed, and tests that by permuting the values among whole listeners."
)
_DISPLAY_NAMES = {
    **STYLE_DESCRIPTIONS,
    **CLASSIFIER_TITLES,
    "f1": "macro F1",
    "control": "held fixed",
    "p check": "p, one speaker each",
    "count": "documents",
    "others": "rate in the others",
}


def kit_page(kit: StyleKit) -> Page:
    """Build the report page of a saved style analysis.

    It shows the test of whether the listener matters, the classifiers' scores, and each style's key
    words.
    """
    data = kit.settings["data"]
    about = (
        DataDescription(**kit.results.about)
        if kit.results.about
        else DataDescription(corpus_title(data["corpus"]))
    )
    contrast_sentences = [contrast_finding(kit), *word_findings(kit)]
    if has_no_significant_word(kit):
        contrast_sentences.append(NO_SIGNIFICANT_WORD)
    best_scores = "; and ".join(_describe_best_score(kit, scheme) for scheme in kit.results.f1)
    score_sentence = f"At naming the style, the best classifier has a macro F1 of {best_scores}."

    methods = [f"Classifiers read documents of {data['pool']} replies in one style."]
    if kit.results.contrast:
        methods.append(_CONTRAST_METHODS)
    methods.append(software_sentences({"sociolect": kit.made_with}, STYLE_PAPER))

    config = kit.folder / "config.yaml"
    settings = Settings.read(config) if config.exists() else Settings(config.name, kit.settings)
    page = Page(
        title=f"How replies differ by {data['attribute']} in {about.corpus}",
        about=about,
        findings=[" ".join(contrast_sentences), score_sentence],
        sections={
            _CONTRAST_HEADING: _contrast_section(kit),
            "Scores": [_with_display_names(f1_table(kit)), NO_INTERVAL_NOTE],
            _STYLES_HEADING: _styles_section(kit),
            "Data and settings": [*data_table(about), settings],
        },
        warnings=kit.warnings,
        methods=" ".join(methods),
        personal=word_findings(kit),
        private=anonymised_range_labels(kit),
        summary=kit_summary(kit),
        chart=_contrast_chart(kit) or _f1_chart(kit),
    )
    return _mark_group_results_personal(page, kit) if kit.results.has_rare_value else page


def _mark_group_results_personal(page: Page, kit: StyleKit) -> Page:
    """Return a report page with its results about speaker groups marked as personal data.

    That is everything but the F1 scores. The anonymised report leaves it out, because a group of
    fewer than three people could identify them.
    """
    sections = dict(page.sections)
    for heading in (_CONTRAST_HEADING, _STYLES_HEADING):
        if sections[heading]:
            sections[heading] = [Personal(sections[heading])]
    # The summary and the findings both end with the scores.
    personal = [*page.findings[:-1], *page.summary.lines[:-1], *page.warnings]
    return page._replace(
        sections=sections,
        warnings=[*page.warnings, _RARE_VALUE_WARNING],
        personal=sorted(personal, key=len, reverse=True),  # since one may be a part of another
        chart=_f1_chart(kit),
    )


def _contrast_chart(kit: StyleKit) -> Chart | None:
    """Draw a bar chart of how strongly each speaker group's word use depends on the listener.

    A bar is the permutation test's statistic as a ratio to chance. Return None if no group could be
    tested.
    """
    attribute = kit.settings["data"]["attribute"]
    values = [
        Bar(f"{attribute}: {value}", "", contrast["ratio"], mark=1)
        for value, contrast in kit.results.contrast.items()
        if contrast["ratio"] is not None and not contrast["no_power"]
    ]
    if not values:
        return None
    title = "How closely words go with the listener"
    chart = bar_chart("contrast", title, ("Ratio to chance", "Speakers"), values)
    return chart.with_key("A diamond is chance.")


def _f1_chart(kit: StyleKit) -> Chart:
    """Draw the best classifier's macro F1 for each set of style labels, beside chance."""
    values = [
        Bar(scheme, "", max(scores.values()), mark=1 / len(kit.schemes[scheme]))
        for scheme, scores in kit.results.f1.items()
    ]
    chart = bar_chart("f1", "The best classifier of each scheme", ("Macro F1", ""), values)
    return chart.with_key("A diamond is chance.")


def _with_display_names(table: Table) -> Table:
    """Return a table with readable names in place of style and classifier codes, such as `bow`."""
    return table.relabelled(_DISPLAY_NAMES, "classifier", "style", "true", "removed")


def _describe_best_score(kit: StyleKit, scheme: str) -> str:
    """Describe the best macro F1 on one set of style labels, beside chance, for a report.

    The text notes any dropped styles, and the numbers of test speakers and conversations.
    """
    n_styles = len(kit.schemes[scheme])
    n_lost = len(kit.results.lost_styles.get(scheme, ()))
    details = scheme
    if n_lost:
        details += f", but only {n_styles} of its {n_styles + n_lost} styles"
    support = kit.results.support.get(scheme)
    if support:
        details += f"; {speakers_and_conversations_text(support)}"
    best = max(kit.metrics["f1"][scheme].values())
    return f"{best:.2f}, where chance is {1 / n_styles:.2f} ({details})"


def _contrast_section(kit: StyleKit) -> list[Block]:
    """Build the report section that tests whether word use depends on the listener.

    It has the tests and the words that differ most. It is empty if the test wasn't run.
    """
    if not kit.results.contrast:
        return []
    blocks: list[Block] = [_with_display_names(contrast_table(kit))]
    words_table = contrast_words_table(kit, max_words=_MAX_WORD_ROWS // len(kit.results.contrast))
    if words_table.rows:
        blocks.append(Personal([Searchable(words_table, ["word"]), _WITHIN_SPEAKERS_NOTE]))
    if has_no_significant_word(kit):
        blocks.append("Any words that are listed could be there by chance.")
    words = significant_words(kit)
    if words:
        hint = (
            f"People may vary a word such as “{words[0]}” by who their listener is, or by how she "
            "talks. The command sociolect variable tells those apart."
        )
        blocks.append(Personal([hint]))
    return blocks


def _styles_section(kit: StyleKit) -> list[Block]:
    """Build the report section on the styles, with a menu of the labelling schemes.

    A scheme is a way of labelling replies with styles, such as by the speaker's gender. The menu
    opens on the one with the most styles that still fits a heat map.
    """
    sizes = {scheme: len(styles) for scheme, styles in kit.schemes.items()}
    schemes = sorted(
        sizes, key=lambda scheme: (sizes[scheme] > MAX_HEAT_MAP_COLUMNS, -sizes[scheme])
    )
    return [
        "These describe groups in one corpus, topics included. They say nothing of any person.",
        Choice("Scheme", {scheme: _scheme_blocks(kit, scheme) for scheme in schemes}),
    ]


def _scheme_blocks(kit: StyleKit, scheme: str) -> list[Block]:
    """Build the report's tables and charts for one set of styles, such as `4-way`.

    They show the pivot words, recall without them, reply lengths and confusion matrices. A pivot
    word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    pivot_free = _with_display_names(pivot_free_table(kit, scheme))
    confusions = {}
    for classifier in kit.results.f1[scheme]:
        table = _with_display_names(confusion_table(kit, scheme, classifier))
        confusions[CLASSIFIER_TITLES[classifier]] = [heat_map(table, CONFUSION_AXES)]
    return [
        _pivots_block(kit, scheme),
        heat_map(pivot_free, ("Style", "Pivots removed", "Recall")),
        _length_chart(kit, scheme),
        Choice("Confusions of", confusions),
    ]


def _pivots_block(kit: StyleKit, scheme: str) -> Block:
    """Return a searchable table of each style's pivot words, or a hint if there are none.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    table = pivots_table(kit, scheme)
    if len(table.rows) > _MAX_WORD_ROWS:
        table = pivots_table(kit, scheme, max_pivots=_MAX_WORD_ROWS // len(kit.schemes[scheme]))
    if not table.rows:
        return "No word is a pivot. A lower pivots.min_count may find some."
    return Personal([Searchable(_with_display_names(table), ["word", "example"])])


def _length_chart(kit: StyleKit, scheme: str) -> Chart:
    """Draw a bar chart of the mean and median reply length, in words, of each style.

    `kit` is a saved style analysis. `scheme` names one of its sets of style labels, such as
    `4-way`, whose styles are the four combinations of the speaker's and the listener's gender.
    """
    values = []
    for style in kit.schemes[scheme]:
        length = kit.results.length[scheme][style.code]
        values.append(Bar(style.description, "", length["mean"], mark=length["median"]))
    chart = bar_chart(f"lengths-{scheme}", "Reply lengths", ("Words in a reply", "Style"), values)
    return chart.with_key("A bar is the mean, and a diamond the median.")


def classifier_page(folder: Path, about: DataDescription, scores: Mapping[str, float]) -> Page:
    """Build the HTML report page of a style classifier's scores and confusion matrix.

    `folder` holds an evaluation's saved predictions, and `about` describes the evaluated data.
    """
    predictions = read_style_predictions(folder)
    guessing, commonest = baseline_accuracies(predictions)
    finding = (
        f"On {len(predictions):,} documents of pooled replies, the classifier names the style with "
        f"macro F1 {scores['f1']:.2f}, and gets {scores['accuracy']:.0%} right. The baseline of "
        f"guessing gets {guessing:.0%}. Always naming the commonest style gets {commonest:.0%}."
    )
    accuracies = [
        ("the classifier", scores["accuracy"]),
        ("baseline: guessing", guessing),
        ("baseline: the commonest style", commonest),
    ]
    title = "The share of documents classified correctly"
    table = Table("accuracy", title, ("by", "accuracy"), accuracies)
    values = [Bar(name, "", 100 * accuracy) for name, accuracy in accuracies]
    return Page(
        title="Telling styles apart",
        about=about,
        findings=[finding],
        sections={"Scores": [table, _confusion_heat_map(predictions)]},
        private=private_range_ends({prediction.true for prediction in predictions}),
        summary=classifier_summary(folder, scores),
        chart=bar_chart(
            "accuracy", "The classifier and its baselines", ("Accuracy, %", ""), values
        ),
    )


def _confusion_heat_map(predictions: Sequence[StylePrediction]) -> Block:
    """Draw a classifier's confusion matrix, as shares of each true style's documents."""
    styles = sorted({style for prediction in predictions for style in prediction})
    counts = Counter(predictions)
    sizes = Counter(prediction.true for prediction in predictions)
    rows: list[list[Cell]] = []
    for true, size in sorted(sizes.items()):
        shares = [counts[StylePrediction(true, predicted)] / size for predicted in styles]
        rows.append([true, *shares])
    title = "The share of each style's documents given to each style"
    table = Table("confusion", title, ("true", *styles), rows)
    return heat_map(table.relabelled(STYLE_DESCRIPTIONS, "true"), CONFUSION_AXES)
