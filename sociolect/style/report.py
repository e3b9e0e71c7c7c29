"""Put the results of a style kit, or of a style classifier's run, into sentences and tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pandas import DataFrame
from torch.utils.tensorboard import SummaryWriter

from sociolect.corpora.tables import read_output_table
from sociolect.corpora.words import strip_token
from sociolect.errors import format_count, format_list
from sociolect.results.disclosure import PrivateValues, private_range_ends
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table, as_html, format_p_value, p_value_cell
from sociolect.results.wording import capitalised
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.ranks import holm_adjust
from sociolect.style.contrasts import ContrastWord, ListenerContrast
from sociolect.style.kit import StyleKit
from sociolect.style.schemes import GENDER_NOUNS
from sociolect.style.settings import CLASSIFIER_TITLES

CONFUSION_AXES = ("Predicted style", "True style", "Share of the true style's documents")
NO_SIGNIFICANT_WORD = "No single word differs significantly."
_UNIT_NOTE = "Scores and shares run from 0 to 1."
_MAX_TENSORBOARD_ROWS = 200  # a kit may have a row for each word, which is slow to draw
_MAX_NOTEBOOK_STYLES = 6  # in a matrix
_MAX_NOTEBOOK_WORDS = 5  # of a style, or of a group of speakers
# The most that one sentence names.
_MAX_SPEAKER_GROUPS = 4
_MAX_LISTENER_GROUPS = 2
_MAX_WORDS_PER_LISTENER_GROUP = 3
_MAX_WORD_SENTENCES = 2  # in the summary


def save_tables(kit: StyleKit) -> None:
    """Save a style analysis's tables in its folder, and log their first rows to TensorBoard."""
    private = anonymised_range_labels(kit)
    with SummaryWriter(str(kit.folder)) as writer:
        for table in _all_tables(kit):
            is_personal = table.is_personal or kit.results.has_rare_value
            replace(table, private=private, is_personal=is_personal).save(kit.folder / "tables")
            first_rows = replace(table, rows=table.rows[:_MAX_TENSORBOARD_ROWS])
            writer.add_text(table.name, first_rows.as_code_block())
        for scheme, scores in kit.results.f1.items():
            for classifier, score in scores.items():
                writer.add_scalar(f"f1/{scheme}/{classifier}", score)


def anonymised_range_labels(kit: StyleKit) -> PrivateValues:
    """Return anonymised labels for the numeric ranges in a style analysis's group names.

    The outer end of an age range such as "39..97" may be one person's age, so output for sharing
    says "39 or more".
    """
    names = [style.code for styles in kit.schemes.values() for style in styles]
    for codes in kit.results.lost_styles.values():
        names += codes
    return private_range_ends([*names, *kit.results.contrast])


def _all_tables(kit: StyleKit) -> Iterator[Table]:
    """Yield every results table of a saved style analysis."""
    yield f1_table(kit)
    yield _lengths_table(kit, list(kit.schemes))
    for scheme, scores in kit.results.f1.items():
        for classifier in scores:
            yield confusion_table(kit, scheme, classifier)
        yield pivots_table(kit, scheme)
        yield pivot_free_table(kit, scheme)
    if kit.results.contrast:
        yield contrast_table(kit)
        yield contrast_words_table(kit)


def _notebook_tables(kit: StyleKit) -> Iterator[Table]:
    """Yield the tables that a notebook shows for a style analysis.

    The main results come first, and then the details of the most detailed set of styles that fits a
    screen.
    """
    if kit.results.contrast:
        yield contrast_table(kit)
        words = contrast_words_table(kit, _MAX_NOTEBOOK_WORDS)
        q_index = words.columns.index("q")
        significant_rows = [
            row for row in words.rows if float(row[q_index] or 0) < SIGNIFICANCE_LEVEL
        ]
        if significant_rows:
            yield replace(words, rows=significant_rows)
    yield f1_table(kit)

    small_schemes = [
        scheme for scheme, styles in kit.schemes.items() if len(styles) <= _MAX_NOTEBOOK_STYLES
    ]
    scheme = small_schemes[-1] if small_schemes else next(iter(kit.schemes))
    yield _lengths_table(kit, [scheme])
    if any(kit.results.pivots[scheme].values()):
        yield pivots_table(kit, scheme, _MAX_NOTEBOOK_WORDS)
        if small_schemes:
            yield pivot_free_table(kit, scheme)
    if small_schemes:
        classifier = "fasttext" if "fasttext" in kit.results.f1[scheme] else "bow"
        yield confusion_table(kit, scheme, classifier)


def f1_table(kit: StyleKit) -> Table:
    """Tabulate each classifier's macro F1 on each set of style labels, with intervals and chance.

    This is Table 1 of Chen, Zheng and Du (2020).
    """
    support = kit.results.support
    support_columns = ("speakers", "conversations") if support else ()
    rows: list[tuple[Cell, ...]] = []
    for scheme, scores in kit.results.f1.items():
        n_styles = len(kit.schemes[scheme])
        counts = [support[scheme][column] for column in support_columns]
        for classifier, f1 in scores.items():
            low, high = kit.results.f1_interval[scheme][classifier]
            rows.append((scheme, n_styles, classifier, f1, low, high, *counts, 1 / n_styles))
    pool_size = kit.settings["data"]["pool"]
    return Table(
        name="f1",
        title=f"Macro F1 on test documents of {pool_size} replies, and 95% interval",
        columns=("scheme", "styles", "classifier", "f1", "low", "high", *support_columns, "chance"),
        rows=rows,
        names=3,
        notes=[_UNIT_NOTE],
    )


def _lengths_table(kit: StyleKit, schemes: Sequence[str]) -> Table:
    """Tabulate reply lengths by style, for the named sets of styles, such as `4-way`."""
    rows: list[tuple[Cell, ...]] = [
        (scheme, str(style), *kit.results.length[scheme][style.code].values())
        for scheme in schemes
        for style in kit.schemes[scheme]
    ]
    columns = ("scheme", "style", "replies", "mean", "median", "90th percentile")
    return Table("lengths", "Words in a reply", columns, rows, names=2)


def confusion_table(kit: StyleKit, scheme: str, classifier: str) -> Table:
    """Tabulate a classifier's confusion matrix, as shares of each true style's documents."""
    styles = kit.schemes[scheme]
    rows: list[list[Cell]] = []
    for style, counts in zip(styles, kit.results.confusion[scheme][classifier], strict=True):
        total = sum(counts)
        shares = [count / total if total else None for count in counts]
        rows.append([str(style), *shares])
    title = f"{scheme}, {CLASSIFIER_TITLES[classifier]}: the style given to each style's documents"
    columns = ("true", *(style.code for style in styles))
    return Table(f"confusion-{scheme}-{classifier}", title, columns, rows, notes=[_UNIT_NOTE])


def _is_punctuation(token: str) -> bool:
    return not strip_token(token)


def pivots_table(kit: StyleKit, scheme: str, max_pivots: int | None = None) -> Table:
    """Tabulate each style's pivot words, or its first `max_pivots`, with punctuation last.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    pivots = kit.pivots(scheme)
    usage = kit.results.pivot_use.get(scheme, {})
    usage_columns = ("rate", "others", "speakers") if usage else ()
    rows: list[tuple[Cell, ...]] = []
    for style in kit.schemes[scheme]:
        ranks = {pivot: rank for rank, pivot in enumerate(pivots[style.code], start=1)}
        words_first = sorted(ranks, key=lambda pivot: _is_punctuation(pivot.word))
        for pivot in words_first[:max_pivots]:
            cells = (str(style), ranks[pivot], pivot.word, pivot.documents, pivot.example)
            usage_cells = [usage[style.code][pivot.word][column] for column in usage_columns]
            rows.append((*cells, *usage_cells))
    subject = "top pivot words" if max_pivots else "pivot words"
    title = f"{scheme}: {subject}, and how many documents rest on each"
    if usage:
        title += "; uses per thousand words in the style and in the others; speakers"
    return Table(
        name=f"pivots-{scheme}",
        title=title,
        columns=("style", "rank", "word", "count", "example", *usage_columns),
        rows=rows,
        names=3,
        is_personal=True,  # each example is someone's reply
    )


def pivot_free_table(kit: StyleKit, scheme: str) -> Table:
    """Tabulate each style's recall after each style's pivot words are deleted from the text.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style. This
    is Table 3 of Chen, Zheng and Du (2020).
    """
    results = kit.results.pivot_free[scheme]
    style_names = {style.code: str(style) for styles in kit.schemes.values() for style in styles}
    rows: list[tuple[Cell, ...]] = [("nothing", *results["recall"].values())]
    for code, recalls in results["without"].items():
        rows.append((style_names[code], *recalls.values()))
    title = f"{scheme}, bag of words: each style's recall once a style's pivots are removed"
    columns = ("removed", *(style.code for style in kit.schemes[scheme]))
    return Table(f"pivot-free-{scheme}", title, columns, rows, notes=[_UNIT_NOTE])


class _ContrastVerdicts(NamedTuple):
    """The speaker groups, such as "women", sorted by whether their words depend on the listener.

    Attributes:
        tested: The result of each group for which the test has any power.
        corrected_p: Each tested group's p-value, with Holm's correction.
        significant: The tested groups whose replies differ significantly by listener.
        not_significant: The other tested groups.
        untestable: The groups for which the test has no power.
    """

    tested: dict[str, ListenerContrast]
    corrected_p: dict[str, float]
    significant: list[str]
    not_significant: list[str]
    untestable: list[str]


def _contrast_verdicts(kit: StyleKit) -> _ContrastVerdicts:
    """Sort the speaker groups by whether their word use differs significantly by listener."""
    attribute = kit.settings["data"]["attribute"]
    contrasts = kit.results.contrast
    by_group = {_group_name(attribute, value): contrast for value, contrast in contrasts.items()}
    tested = {group: contrast for group, contrast in by_group.items() if not contrast["no_power"]}
    p_values = holm_adjust([contrast["p"] or 1 for contrast in tested.values()])
    corrected_p = dict(zip(tested, p_values, strict=True))
    significant = [
        group
        for group, contrast in tested.items()
        if corrected_p[group] <= SIGNIFICANCE_LEVEL and not _fails_one_speaker_check(contrast)
    ]
    return _ContrastVerdicts(
        tested=tested,
        corrected_p=corrected_p,
        significant=significant,
        not_significant=[group for group in tested if group not in significant],
        untestable=[group for group in by_group if group not in tested],
    )


def kit_summary(kit: StyleKit) -> Summary:
    """Summarise a style analysis for its report.

    It says whether replies differ by the listener's group, which words differ most, and how well a
    classifier tells the styles apart.
    """
    subject = f"the listener's {kit.settings['data']['attribute']}"
    verdicts = _contrast_verdicts(kit)
    groups_by_verdict = {
        f"Replies differ by {subject} among": verdicts.significant,
        "The evidence falls short among": verdicts.not_significant,
        "This corpus can't tell among": verdicts.untestable,
    }
    lines = [
        f"{verdict} {format_list(groups, _MAX_SPEAKER_GROUPS, ' and ')}."
        for verdict, groups in groups_by_verdict.items()
        if groups
    ]
    if verdicts.tested and kit.settings["controls"]:
        lines.append(f"That is with {format_list(kit.settings['controls'])} held fixed.")
    if not lines:
        lines.append("That was not tested.")
    lines += word_findings(kit)[:_MAX_WORD_SENTENCES]
    if has_no_significant_word(kit):
        lines.append(NO_SIGNIFICANT_WORD)

    finest_scheme = max(kit.results.f1, key=lambda scheme: len(kit.schemes[scheme]))
    n_styles = len(kit.schemes[finest_scheme])
    best = max(kit.results.f1[finest_scheme].values())
    lines.append(
        f"A classifier tells {n_styles} styles apart with a macro F1 of {best:.2f}, where chance "
        f"is {1 / n_styles:.2f}."
    )
    return Summary(f"Do people reply differently by {subject}?", lines)


def word_findings(kit: StyleKit) -> list[str]:
    """Return a sentence for each speaker group on the words it says more to some listeners.

    Only significant words are named, and a group with none gets no sentence.
    """
    attribute = kit.settings["data"]["attribute"]
    sentences = []
    for value, contrast in kit.results.contrast.items():
        words = [word for word in contrast["words"] if word["q"] < SIGNIFICANCE_LEVEL]
        words.sort(key=lambda word: (_is_punctuation(word["word"]), word["q"]))
        words_by_listener = defaultdict(list)
        for word in words:
            words_by_listener[word["towards"]].append(f"“{word['word']}”")
        clauses = []
        for listener, quoted_words in words_by_listener.items():
            examples = ", ".join(quoted_words[:_MAX_WORDS_PER_LISTENER_GROUP])
            clauses.append(f"{examples} more to {_group_name(attribute, listener, 'listeners')}")
        if clauses:
            speakers = capitalised(_group_name(attribute, value))
            sentences.append(f"{speakers} say {format_list(clauses, _MAX_LISTENER_GROUPS, '; ')}.")
    return sentences


def contrast_finding(kit: StyleKit) -> str:
    """Say whether the listener matters to each group of speakers, with p-values, for quoting."""
    subject = f"the listener's {kit.settings['data']['attribute']}"
    if not kit.results.contrast:
        return f"Whether {subject} matters was not tested."
    controls = kit.settings["controls"]
    verdicts = _contrast_verdicts(kit)

    def list_with_evidence(groups: Sequence[str]) -> str:
        clauses = []
        for group in groups:
            evidence = _format_p_and_sample_sizes(
                verdicts.tested[group], verdicts.corrected_p[group], has_controls=bool(controls)
            )
            clauses.append(f"among {group} ({evidence})")
        text = format_list(clauses, _MAX_SPEAKER_GROUPS, " and ")
        if controls:
            text += f", with {format_list(controls)} held fixed"
        return text

    sentences = []
    if verdicts.significant:
        sentences.append(f"Replies differ by {subject} {list_with_evidence(verdicts.significant)}.")
    if verdicts.not_significant:
        groups = list_with_evidence(verdicts.not_significant)
        sentences.append(f"The evidence that {subject} matters falls short {groups}.")
    if verdicts.untestable:
        groups = format_list(verdicts.untestable, _MAX_SPEAKER_GROUPS, " or ")
        sentences.append(f"This corpus can't tell whether {subject} matters among {groups}.")
    between_speakers = [
        group
        for group, contrast in verdicts.tested.items()
        if contrast["design"] == "between speakers"
    ]
    if between_speakers:
        groups = format_list(between_speakers, _MAX_SPEAKER_GROUPS, " or ")
        sentences.append(
            f"Few {groups} have more than one kind of listener, so their test is between speakers, "
            "which is weaker evidence."
        )
    elif verdicts.tested:
        sentences.append("The test is within speakers, and permutes whole listeners.")
    return " ".join(sentences)


def _group_name(attribute: str, value: str, noun: str = "speakers") -> str:
    """Name the people who have one value of an attribute: "women", or "speakers of age 20-39"."""
    if attribute == "gender" and value in GENDER_NOUNS:
        _, plural = GENDER_NOUNS[value]
        return plural
    return f"{noun} of {attribute} {value}"


def _fails_one_speaker_check(contrast: ListenerContrast) -> bool:
    """Return whether a listener effect loses significance with one speaker per conversation.

    The check matters because two speakers in one conversation share a topic.
    """
    return (contrast["p"] or 1) <= SIGNIFICANCE_LEVEL < (contrast["p_one_direction"] or 1)


def _format_p(p: float | None) -> str:
    """Format a permutation p-value without trailing zeros, which would overstate its precision.

    None is formatted as a p-value of 1.
    """
    return format_p_value(p or 1).rstrip("0").removesuffix(".")


def _format_p_and_sample_sizes(
    contrast: ListenerContrast, corrected_p: float, has_controls: bool
) -> str:
    """Format the p-value and sample sizes of one speaker group's test for a listener effect.

    If a significant result is lost with Holm's correction, with the control variables, or with one
    speaker per conversation, the p-value that disagrees is given too.
    """
    p = contrast["p"] or 1
    text = f"p = {_format_p(p)}"
    if p <= SIGNIFICANCE_LEVEL < corrected_p:
        text += f", but {_format_p(corrected_p)} with Holm's correction for the number of groups"
    uncontrolled_p = contrast["p_uncontrolled"] or 1
    if has_controls and uncontrolled_p <= SIGNIFICANCE_LEVEL < p:
        text += f", but {_format_p(uncontrolled_p)} without the controls"
    if _fails_one_speaker_check(contrast):
        one_speaker_p = _format_p(contrast["p_one_direction"])
        text += f", but {one_speaker_p} with one speaker of each conversation"
    speakers = format_count(contrast["speakers"], "speaker")
    listeners = format_count(contrast["listeners"], "listener")
    return f"{text}; {speakers}, {listeners}"


def contrast_table(kit: StyleKit) -> Table:
    """Tabulate each speaker group's test of whether word use depends on the listener.

    If there are control variables, a group has a row without them and a row with them.
    """
    controls = format_list(kit.settings["controls"])
    rows: list[tuple[Cell, ...]] = []
    for value, contrast in kit.results.contrast.items():
        sizes = (contrast["speakers"], contrast["listeners"], contrast["conversations"])
        if controls:
            p = p_value_cell(contrast["p_uncontrolled"])
            rows.append((value, "none", *sizes, contrast["ratio_uncontrolled"], p, None))
        p = p_value_cell(contrast["p"])
        one_speaker_p = p_value_cell(contrast["p_one_direction"])
        rows.append((value, controls or "none", *sizes, contrast["ratio"], p, one_speaker_p))
    title = (
        "The listener contrast: how closely words go with the listener's "
        f"{kit.settings['data']['attribute']}, as a ratio to chance"
    )
    size_columns = ("speakers", "listeners", "conversations")
    columns = ("speaker", "control", *size_columns, "ratio", "p", "p check")
    note = (
        "A ratio of 1 is expected when the values are shuffled among the listeners. The "
        "last column repeats the test with one speaker of each conversation, since two speakers "
        "share what they talk about."
    )
    return Table("contrast", title, columns, rows, names=2, notes=[note])


def contrast_words_table(kit: StyleKit, max_words: int | None = None) -> Table:
    """Tabulate the words whose use depends most on the listener, for each group of speakers."""
    rows: list[tuple[Cell, ...]] = []
    for value, contrast in kit.results.contrast.items():
        for word in contrast["words"][:max_words]:
            rate = word["rates"][word["towards"]]
            rates_agree = "yes" if rate > word["others"] else "no"
            names = (value, word["word"], word["towards"])
            rows.append(
                (*names, rate, word["others"], word["z"], p_value_cell(word["q"]), rates_agree)
            )
    title = (
        "Uses per thousand words, to the listeners that a word goes with and to the others. "
        "“More to” is within speakers, so these pooled rates need not agree with it. "
        f"Only a q under {SIGNIFICANCE_LEVEL} is significant"
    )
    columns = ("speaker", "word", "more to", "rate", "to others", "z", "q", "rates agree")
    # It is personal because a kit doesn't count the people who say each of these words.
    return Table("contrast-words", title, columns, rows, names=2, is_personal=True)


def _significant_tokens(kit: StyleKit) -> list[ContrastWord]:
    """Return the words and punctuation marks whose use differs significantly by listener."""
    contrasts = kit.results.contrast.values()
    return [
        word
        for contrast in contrasts
        for word in contrast["words"]
        if word["q"] < SIGNIFICANCE_LEVEL
    ]


def has_no_significant_word(kit: StyleKit) -> bool:
    """Return whether words were tested for a listener effect, and none was significant."""
    return bool(kit.results.contrast) and not _significant_tokens(kit)


def significant_words(kit: StyleKit) -> list[str]:
    """Return the words whose use differs significantly by listener, from the lowest q-value."""
    tokens = sorted(_significant_tokens(kit), key=lambda token: token["q"])
    texts = dict.fromkeys(token["word"] for token in tokens)
    return [text for text in texts if strip_token(text) == text]


class StyleAnalysis(StyleKit):
    """A saved style analysis with its results as DataFrames. A notebook shows the main ones."""

    @property
    def finding(self) -> str:
        """A quotable paragraph on whether speakers' word use depends on the listener's group."""
        return contrast_finding(self)

    @property
    def tables(self) -> dict[str, DataFrame]:
        """Every results table as a DataFrame, by its name, such as `f1` or `pivots-4-way`."""
        return {table.name: table.to_pandas() for table in _all_tables(self)}

    def __repr__(self) -> str:
        text = " Warning: ".join([self.finding, *self.warnings])
        return f"<Style kit in {self.folder}. {text}>"

    def _repr_html_(self) -> str:
        return as_html([self.finding, *_notebook_tables(self)], self.warnings)


class StylePrediction(NamedTuple):
    """The codes of a document's true style, and of the style that a classifier predicted."""

    true: str
    predicted: str


def read_style_predictions(folder: Path) -> list[StylePrediction]:
    """Read a style classifier's predictions from an evaluation's folder."""
    rows = read_output_table(folder / PREDICTIONS_FILE)
    return [StylePrediction(row["style"], row["predicted"]) for row in rows]


def baseline_accuracies(predictions: Sequence[StylePrediction]) -> tuple[float, float]:
    """Return the accuracy of guessing at random, and that of always naming the commonest style."""
    styles = {style for prediction in predictions for style in prediction}
    sizes = Counter(prediction.true for prediction in predictions)
    return 1 / len(styles), max(sizes.values()) / len(predictions)


def classifier_summary(folder: Path, scores: Mapping[str, float]) -> Summary:
    """Summarise a style classifier's accuracy, beside random and majority-class baselines.

    `folder` holds the evaluation's saved predictions.
    """
    guessing, commonest = baseline_accuracies(read_style_predictions(folder))
    lines = [
        f"The classifier names the style of {scores['accuracy']:.0%} of the documents.",
        f"Guessing gets {guessing:.0%}, and always naming the commonest style {commonest:.0%}.",
    ]
    return Summary("Can a classifier tell the styles apart?", lines)
