"""A style kit's results as sentences and tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pandas import DataFrame
from torch.utils.tensorboard import SummaryWriter

from sociolect.corpora.words import strip_token
from sociolect.errors import format_count, format_list
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table, as_html, p_value, written_p
from sociolect.results.wording import capitalised
from sociolect.statistics import LEVEL
from sociolect.statistics.ranks import holm
from sociolect.style.contrasts import ListenerContrast
from sociolect.style.kit import StyleKit
from sociolect.style.schemes import GENDER_NOUNS
from sociolect.style.settings import CLASSIFIER_TITLES

CONFUSION_AXES = ("Predicted style", "True style", "Share of the true style's documents")
_UNIT = "Scores and shares run from 0 to 1."
_WIDEST = 6  # styles in a matrix that fits a terminal
_SHOWN = 5  # pivots of a style
_NAMED = 4  # values of the speaker that one sentence gives figures for
_NAMED_WORDS = 3  # that a sentence names for one kind of listener


def save_tables(kit: StyleKit) -> None:
    """Write every table into the kit, as CSV and for TensorBoard."""
    with SummaryWriter(str(kit.folder)) as board:
        for table in all_tables(kit):
            table.save(kit.folder / "tables")
            board.add_text(table.name, table.as_code_block())
        for scheme, scores in kit.results.f1.items():
            for classifier, score in scores.items():
                board.add_scalar(f"f1/{scheme}/{classifier}", score)


def all_tables(kit: StyleKit) -> Iterator[Table]:
    """Every table of a kit's results."""
    yield f1_table(kit)
    yield lengths_table(kit, *kit.schemes)
    for scheme, scores in kit.results.f1.items():
        yield from (confusion_table(kit, scheme, classifier) for classifier in scores)
        yield pivots_table(kit, scheme)
        yield pivot_free_table(kit, scheme)
    if kit.results.contrast:
        yield from (contrast_table(kit), contrast_words(kit))


def main_tables(kit: StyleKit) -> Iterator[Table]:
    """The tables for a terminal: the headline results, and then the finest scheme that fits it."""
    if kit.results.contrast:
        yield contrast_table(kit)
        words = contrast_words(kit, _SHOWN)
        q = words.columns.index("q")
        if clear := [row for row in words.rows if float(row[q] or 0) < LEVEL]:
            yield replace(words, rows=clear)
    yield f1_table(kit)
    narrow = [name for name, styles in kit.schemes.items() if len(styles) <= _WIDEST]
    scheme = narrow[-1] if narrow else next(iter(kit.schemes))
    yield lengths_table(kit, scheme)
    if any(kit.results.pivots[scheme].values()):
        yield pivots_table(kit, scheme, _SHOWN)
        if narrow:
            yield pivot_free_table(kit, scheme)
    if narrow:
        yield confusion_table(
            kit, scheme, "fasttext" if "fasttext" in kit.results.f1[scheme] else "bow"
        )


def f1_table(kit: StyleKit) -> Table:
    """Each classifier's macro F1 in each scheme: the paper's Table 1."""
    support = kit.results.support
    behind = ("speakers", "conversations") if support else ()
    rows: list[tuple[Cell, ...]] = [
        (
            scheme,
            len(kit.schemes[scheme]),
            name,
            f1,
            *kit.results.f1_interval[scheme][name],
            *(support[scheme][key] for key in behind),
            1 / len(kit.schemes[scheme]),
        )
        for scheme, scores in kit.results.f1.items()
        for name, f1 in scores.items()
    ]
    title = (
        f"Macro F1 on test documents of {kit.settings['data']['pool']} replies, and 95% interval"
    )
    return Table(
        "f1",
        title,
        ("scheme", "styles", "classifier", "f1", "low", "high", *behind, "chance"),
        rows,
        names=3,
        notes=[_UNIT],
    )


def scheme_name(kit: StyleKit, scheme: str) -> str:
    """A scheme's name, which says so if it has lost styles."""
    kept, lost = len(kit.schemes[scheme]), len(kit.results.lost_styles.get(scheme, ()))
    return f"{scheme}, but only {kept} of its {kept + lost} styles" if lost else scheme


def lengths_table(kit: StyleKit, *schemes: str) -> Table:
    """How long each style's replies are."""
    rows: list[tuple[Cell, ...]] = [
        (scheme, str(style), *kit.results.length[scheme][style.code].values())
        for scheme in schemes
        for style in kit.schemes[scheme]
    ]
    columns = ("scheme", "style", "replies", "mean", "median", "90th percentile")
    return Table("lengths", "Words in a reply", columns, rows, names=2)


def confusion_table(kit: StyleKit, scheme: str, classifier: str) -> Table:
    """Which styles a classifier mistakes for which."""
    styles, matrix = kit.schemes[scheme], kit.results.confusion[scheme][classifier]
    rows = [
        (str(style), *(count / sum(counts) if any(counts) else None for count in counts))
        for style, counts in zip(styles, matrix, strict=True)
    ]
    title = f"{scheme}, {CLASSIFIER_TITLES[classifier]}: the style given to each style's documents"
    return Table(
        f"confusion-{scheme}-{classifier}",
        title,
        ("true", *(s.code for s in styles)),
        rows,
        notes=[_UNIT],
    )


def pivots_table(kit: StyleKit, scheme: str, most: int | None = None) -> Table:
    """Each style's pivots, or its `most` first. Words come before punctuation."""
    found, use = kit.pivots(scheme), kit.results.pivot_use.get(scheme, {})
    more = ("rate", "others", "speakers") if use else ()
    rows: list[tuple[Cell, ...]] = []
    for style in kit.schemes[scheme]:
        ranked = sorted(
            enumerate(found[style.code], 1), key=lambda own: not strip_token(own[1].word)
        )
        for rank, (word, count, example) in ranked[:most]:
            rates = (use[style.code][word][key] for key in more)
            rows.append((str(style), rank, word, count, example, *rates))
    title = f"{scheme}: {'top ' if most else ''}pivot words, and how many documents rest on each"
    if use:
        title += "; uses per thousand words in the style and in the others; speakers"
    return Table(
        f"pivots-{scheme}",
        title,
        ("style", "rank", "word", "count", "example", *more),
        rows,
        names=3,
        is_personal=True,  # each example is someone's reply
    )


def pivot_free_table(kit: StyleKit, scheme: str) -> Table:
    """Each style's recall once a style's pivots are removed: the paper's Table 3."""
    results, styles = kit.results.pivot_free[scheme], kit.schemes[scheme]
    names = {style.code: str(style) for each in kit.schemes.values() for style in each}
    rows: list[tuple[Cell, ...]] = [("nothing", *results["recall"].values())]
    rows += [(names[code], *recalls.values()) for code, recalls in results["without"].items()]
    title = f"{scheme}, bag of words: each style's recall once a style's pivots are removed"
    return Table(
        f"pivot-free-{scheme}", title, ("removed", *(s.code for s in styles)), rows, notes=[_UNIT]
    )


class _Verdicts(NamedTuple):
    """The listener contrast of each group of speakers, with the groups sorted by its verdict.

    Attributes:
        corrected: Each tested group's p, with Holm's correction.
    """

    tested: dict[str, ListenerContrast]
    corrected: dict[str, float]
    significant: list[str]
    inconclusive: list[str]
    powerless: list[str]


def _verdicts(kit: StyleKit) -> _Verdicts:
    attribute = kit.settings["data"]["attribute"]
    contrasts = kit.results.contrast or {}
    by_group = {_group(attribute, value): contrast for value, contrast in contrasts.items()}
    tested = {group: contrast for group, contrast in by_group.items() if not contrast["no_power"]}
    p_values = holm([contrast["p"] or 1 for contrast in tested.values()])
    corrected = dict(zip(tested, p_values, strict=True))
    significant = [
        group
        for group in tested
        if corrected[group] <= LEVEL and not _rests_on_pairs(tested[group])
    ]
    return _Verdicts(
        tested=tested,
        corrected=corrected,
        significant=significant,
        inconclusive=[group for group in tested if group not in significant],
        powerless=[group for group in by_group if group not in tested],
    )


def kit_summary(kit: StyleKit) -> Summary:
    """Say in a few short lines whether the listener matters, and in which words."""
    subject = f"the listener's {kit.settings['data']['attribute']}"
    verdicts = _verdicts(kit)
    groups_by_verdict = {
        f"Replies differ by {subject} among": verdicts.significant,
        "The evidence falls short among": verdicts.inconclusive,
        "This corpus can't tell among": verdicts.powerless,
    }
    lines = [
        f"{verdict} {format_list(groups, _NAMED, ' and ')}."
        for verdict, groups in groups_by_verdict.items()
        if groups
    ]
    lines = lines or ["That was not tested."]
    lines += [*word_findings(kit)[:2], *no_word_stands_out(kit)]
    scheme = max(kit.results.f1, key=lambda name: len(kit.schemes[name]))
    n_styles = len(kit.schemes[scheme])
    best = max(kit.results.f1[scheme].values())
    lines.append(
        f"A classifier tells {n_styles} styles apart with a macro F1 of {best:.2f}, where chance "
        f"is {1 / n_styles:.2f}."
    )
    return Summary(f"Do people reply differently by {subject}?", lines)


def word_findings(kit: StyleKit) -> list[str]:
    """Name the surest words that each group of speakers uses more with some listeners."""
    attribute = kit.settings["data"]["attribute"]
    sentences = []
    for value, contrast in (kit.results.contrast or {}).items():
        by_listener: dict[str, list[str]] = {}
        for word in sorted(
            contrast["words"], key=lambda word: (not strip_token(word["word"]), word["q"])
        ):
            if word["q"] < LEVEL:
                by_listener.setdefault(word["towards"], []).append(f"“{word['word']}”")
        clauses = [
            f"{', '.join(words[:_NAMED_WORDS])} more to {_group(attribute, listener, 'listeners')}"
            for listener, words in by_listener.items()
        ]
        if clauses:
            speakers = capitalised(_group(attribute, value))
            sentences.append(f"{speakers} say {format_list(clauses, 2, '; ')}.")
    return sentences


def contrast_finding(kit: StyleKit) -> str:
    """Say what the contrast shows for each value of the speaker, in sentences to quote."""
    attribute, controls = kit.settings["data"]["attribute"], kit.settings["controls"]
    if not kit.results.contrast:
        return f"Whether the listener's {attribute} matters was not tested."
    tested, corrected, significant, inconclusive, powerless = _verdicts(kit)

    def among(names: list[str]) -> str:
        return format_list(
            (f"among {n} ({_figures(tested[n], controls, corrected[n])})" for n in names),
            _NAMED,
            " and ",
        )

    held = f", with {format_list(controls)} held fixed" if controls else ""
    subject = f"the listener's {attribute}"
    sentences = []
    if significant:
        sentences.append(f"Replies differ by {subject} {among(significant)}{held}.")
    if inconclusive:
        groups = among(inconclusive)
        sentences.append(f"The evidence that {subject} matters falls short {groups}{held}.")
    if powerless:
        sentences.append(
            f"This corpus can't tell whether {subject} matters among "
            f"{format_list(powerless, _NAMED, ' or ')}."
        )
    between = [name for name, own in tested.items() if own["design"] == "between speakers"]
    if between:
        sentences.append(
            f"Few {format_list(between, _NAMED, ' or ')} have more than one kind of listener, so "
            "their test is between speakers, which is weaker evidence."
        )
    elif tested:
        sentences.append("The test is within speakers, and permutes whole listeners.")
    return " ".join(sentences)


def _group(attribute: str, value: str, people: str = "speakers") -> str:
    if attribute == "gender" and value in GENDER_NOUNS:
        return GENDER_NOUNS[value][1]
    return f"{people} of {attribute} {value}"


def _rests_on_pairs(result: ListenerContrast) -> bool:
    """Whether a small p goes once each conversation counts for one of its speakers only."""
    return (result["p"] or 1) <= LEVEL < (result["p_one_direction"] or 1)


def _short_p(p: float | None) -> str:
    """Write a permutation test's p as a table does, without zeros that it can't vouch for."""
    return written_p(p or 1).rstrip("0").removesuffix(".")


def _figures(result: ListenerContrast, controls: list[str], corrected: float) -> str:
    p = f"p = {_short_p(result['p'])}"
    if (result["p"] or 1) <= LEVEL < corrected:
        p += f", but {_short_p(corrected)} with Holm's correction for the number of groups"
    if controls and (result["p"] or 1) > LEVEL >= (result["p_uncontrolled"] or 1):
        p += f", but {_short_p(result['p_uncontrolled'])} without the controls"
    if _rests_on_pairs(result):
        p += f", but {_short_p(result['p_one_direction'])} with one speaker of each conversation"
    speakers = format_count(result["speakers"], "speaker")
    listeners = format_count(result["listeners"], "listener")
    return f"{p}; {speakers}, {listeners}"


def contrast_table(kit: StyleKit) -> Table:
    """A row for each value of the speaker: without the controls, with them, and the check."""
    controls = format_list(kit.settings["controls"])
    rows: list[tuple[Cell, ...]] = []
    for value, own in kit.results.contrast.items():
        people = own["speakers"], own["listeners"], own["conversations"]
        if controls:
            plain = own["ratio_uncontrolled"], p_value(own["p_uncontrolled"])
            rows.append((value, "none", *people, *plain, None))
        tests = p_value(own["p"]), p_value(own["p_one_direction"])
        rows.append((value, controls or "none", *people, own["ratio"], *tests))
    title = (
        f"The listener contrast: how closely words go with the listener's "
        f"{kit.settings['data']['attribute']}, as a ratio to chance"
    )
    people_columns = ("speakers", "listeners", "conversations")
    columns = ("speaker", "control", *people_columns, "ratio", "p", "p check")
    note = (
        "A ratio of 1 is what comes of assigning the values at random among the listeners. The "
        "last column repeats the test with one speaker of each conversation, since two speakers "
        "share what they talk about."
    )
    return Table("contrast", title, columns, rows, names=2, notes=[note])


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
            "yes" if word["rates"][word["towards"]] > word["others"] else "no",
        )
        for value, own in kit.results.contrast.items()
        for word in own["words"][:most]
    ]
    title = (
        "Uses per thousand words, to the listeners that a word goes with and to the others. "
        "“More to” is within speakers, so these pooled rates need not agree with it. "
        f"Only a q under {LEVEL} singles a word out"
    )
    columns = ("speaker", "word", "more to", "rate", "to others", "z", "q", "rates agree")
    # A kit doesn't count the people who say each of these words.
    return Table("contrast-words", title, columns, rows, names=2, is_personal=True)


def no_word_stands_out(kit: StyleKit) -> list[str]:
    """Say so if the contrast was tested, and singles out no word."""
    contrasts = (kit.results.contrast or {}).values()
    none = contrasts and all(word["q"] >= LEVEL for own in contrasts for word in own["words"])
    return ["No single word stands out."] if none else []


def standing_out(kit: StyleKit) -> list[str]:
    """The words that the contrast singles out, from the surest."""
    words = (word for own in (kit.results.contrast or {}).values() for word in own["words"])
    found = sorted((word for word in words if word["q"] < LEVEL), key=lambda word: word["q"])
    return list(
        dict.fromkeys(word["word"] for word in found if strip_token(word["word"]) == word["word"])
    )


class StyleAnalysis(StyleKit):
    """A style kit with its results as tables. A notebook shows the main ones."""

    @property
    def finding(self) -> str:
        """Whether the listener matters, in sentences to quote."""
        return contrast_finding(self)

    @property
    def tables(self) -> dict[str, DataFrame]:
        """Every table of the kit's `tables` folder, by its name, such as `f1` or `pivots-4-way`."""
        return {table.name: table.to_pandas() for table in all_tables(self)}

    def __repr__(self) -> str:
        return f"<Style kit in {self.folder}. {' Warning: '.join([self.finding, *self.warnings])}>"

    def _repr_html_(self) -> str:
        return as_html([self.finding, *main_tables(self)], self.warnings)
