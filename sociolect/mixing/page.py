"""The page that describes a bilingual corpus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import format_list
from sociolect.mixing import comparison, tables
from sociolect.mixing.communities import Communities, compare_effects
from sociolect.mixing.description import Description
from sociolect.mixing.findings import personal_sentences
from sociolect.mixing.wording import named_models
from sociolect.results.charts import Bar, Chart, bars, effects_chart
from sociolect.results.concordance import MOST_LINES, Concordance, Line
from sociolect.results.evidence import About, language_name, language_title
from sociolect.results.methods import installed, software
from sociolect.results.model_blocks import (
    MOST_ROWS,
    course_blocks,
    cut_short,
    effect_bar,
    left_out,
    main_effects_chart,
    methods_text,
    model_blocks,
    people_charts,
)
from sociolect.results.page import Block, Page, Personal, Searchable
from sociolect.results.timeline_chart import timeline_blocks

_HEADINGS = (
    "speaker, utterance",
    "kind",
    "direction",
    "before the switch",
    "from the switch",
    "translation",
)

_PLACES = ("just before the switch", "just after the switch", "on either side of the switch")
_DEFINITIONS = (
    "A switch is a change of language from one unambiguous word to the next, where such a word has "
    "exactly one language. An utterance is mixed if it has unambiguous words of two, or a word "
    "with parts of both. Models of utterances use those with two unambiguous words or more, and "
    "clear is their number."
)


def description_page(results: Description) -> Page:
    """Make the page of a corpus's measures, timelines, stretches, effects and switches."""
    mixing, choice = named_models(results)
    people = results.speakers
    language_names = list(map(language_name, results.languages))
    sections: dict[str, list[Block]] = {
        "Your codes": [tables.codes_table(results)] if len(results.codes) else [],
        "How much is mixed": [tables.corpus_table(results)],
        "What is switched": list(_switched(results)),
        "The conversations": [
            *timeline_blocks(results.timelines, language_names, "language"),
            Personal(list(_long(results, "conversations"))),
        ],
        "Who mixes": [
            *people_charts(
                noun="mixing",
                attributes=results.attributes,
                names=people["speaker"],
                heights=100 * people["share_mixed"],
                sizes=people["utterances"],
                axes=("Mixed utterances, %", "Utterances"),
            ),
            *_groups(results),
            Personal(list(_long(results, "speakers"))),
        ],
        "What goes with mixing": [*model_blocks(mixing), *_words(results, "shared_words")],
        "The choice of language": [
            "Each row is an answer to another speaker, and its language is its commonest.",
            *model_blocks(choice),
            *course_blocks(results.convergence, choice.wording.noun),
        ],
        "Words before a switch": [],
        "Every switch": [Personal(list(_concordance(results)))] if len(results.switches) else [],
        "What was left out": left_out(results.notes, results.skipped),
    }
    if len(results.triggers):
        before = Searchable(tables.triggers_table(results, MOST_ROWS), ["word"])
        sections["Words before a switch"] = [Personal([before])]

    languages = " and ".join(map(language_title, results.languages))
    findings = results.findings
    coverage = "Only some talk is counted." if results.where else "Every conversation is counted."
    size = findings[0].partition(". ")[0]
    return Page(
        title=f"Code-switching in {results.title}",
        about=About(results.title, f"Its speakers use {languages}. {coverage}"),
        findings=findings,
        sections=sections,
        warnings=results.warnings,
        methods=f"{size}. {_DEFINITIONS} {methods_text([mixing, choice])} {software(installed())}",
        personal=personal_sentences(results),
        private=results.private,
        summary=results.summary,
        chart=main_effects_chart(mixing) or _languages_chart(results),
    )


def _languages_chart(results: Description) -> Chart:
    shares = [
        Bar(language_name(tag), "", 100 * results.corpus[f"share_{tag}"].item())
        for tag in results.languages
    ]
    return bars("languages", "The share of each language", ("Unambiguous words, %", ""), shares)


def communities_page(communities: Communities) -> Page:
    """Make the page that sets several corpora side by side."""
    descriptions = communities.descriptions
    measures, differences = comparison.main_tables(communities)
    (pooled,) = comparison.named_models(communities)
    wording = comparison.shared_wording(communities)
    is_linear = comparison.is_linear(communities)
    effects = [
        effect_bar(model, effect, wording, f"{name}: {comparison.difference_label(row, wording)}")
        for row in compare_effects(descriptions)
        for name, (effect, model) in row.estimates.items()
        if effect.is_linear == is_linear
    ]
    sections: dict[str, list[Block]] = {
        "How much is mixed": [
            measures,
            "Each corpus's own report is in the folder of its name.",
            *model_blocks(pooled),
        ],
        "Do the effects differ?": [],
        "What was left out": left_out(communities.notes, Counter()),
    }
    if effects:
        chart = effects_chart("differences", "Effects by corpus", effects, is_linear)
        sections["Do the effects differ?"] = [differences, chart]

    models = [
        replace(named, wording=replace(named.wording, remark=f", in {name}"))
        for name, description in descriptions.items()
        for named in named_models(description)
    ]
    methods = (
        f"{_DEFINITIONS} {methods_text([*models, pooled])} The corpora's effects are compared by "
        f"Cochran's Q. {software(installed())}"
    )
    titles = dict.fromkeys(description.title for description in descriptions.values())
    aliases = {name: f"corpus {number}" for number, name in enumerate(descriptions, start=1)}
    shares = [
        Bar(name, "", 100 * description.corpus["share_mixed"].item())
        for name, description in descriptions.items()
    ]
    return Page(
        title=f"Code-switching in {format_list(descriptions)}",
        about=About(" and ".join(titles)),
        findings=communities.findings,
        sections=sections,
        warnings=communities.warnings,
        methods=methods,
        private=replace(communities.private, aliases=aliases),
        summary=communities.summary,
        chart=bars("mixing", "Mixed utterances in each corpus", ("Utterances, %", ""), shares),
    )


def _switched(results: Description) -> Iterator[Block]:
    if len(results.stretches):
        yield tables.stretches_table(results)
    if len(results.parts_of_speech):
        yield tables.parts_table(results)
    yield from _words(results, "insertions")
    yield from _words(results, "mixed_words")


def _words(results: Description, name: str) -> Iterator[Block]:
    if len(getattr(results, name)):
        words = Searchable(tables.words_table(results, name, MOST_ROWS), ["word"])
        yield Personal([words, *cut_short(name, len(tables.word_types(results, name)))])


def _long(results: Description, name: str) -> Iterator[Block]:
    yield Searchable(tables.mixing_table(results, name, MOST_ROWS))
    yield from cut_short(name, len(getattr(results, name)))


def _groups(results: Description) -> Iterator[Block]:
    if len(results.groups):
        yield from _long(results, "groups")
        yield (
            "A group's talk is pooled, so those who say most count most, and a group of a few "
            "speakers describes only them. The model below allows for both. A group of under "
            f"{FEWEST_IN_A_GROUP} people isn't shown."
        )


def _concordance(results: Description) -> Iterator[Block]:
    if results.switches.empty:
        return
    shown = results.switches.assign(**results.quotations)[:MOST_LINES]
    shown = shown.fillna({"translation": "", "speaker": UNKNOWN})
    previous = shown["previous_speaker"].fillna(UNKNOWN)
    shown = shown.assign(previous=previous.where(previous != shown["speaker"], ""))
    columns = [*Line._fields[:4], "kind", "direction", "left", "right", "translation"]
    yield Concordance.of(
        shown[columns].to_numpy(object).tolist(), _HEADINGS, _PLACES, results.around
    )
    yield (
        "A slash ends an utterance, and xxx is unintelligible or untranscribed. Choose a line to "
        "see the talk around it. switches.csv adds times, glosses, the new span's length and the "
        "speaker's attributes."
    )
    yield from cut_short("switches", len(results.switches), MOST_LINES)
