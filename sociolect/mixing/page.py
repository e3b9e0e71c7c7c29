"""Lay out the report on one bilingual corpus, and the report that compares several."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.errors import format_list
from sociolect.mixing import comparison, tables
from sociolect.mixing.communities import Communities, compare_effects
from sociolect.mixing.description import Description
from sociolect.mixing.findings import personal_sentences, size_clause
from sociolect.mixing.wording import named_models
from sociolect.results.charts import Bar, Chart, bar_chart, effects_chart
from sociolect.results.concordance import MAX_CONCORDANCE_LINES, Concordance
from sociolect.results.evidence import DataDescription, language_name, language_title
from sociolect.results.methods import installed_versions, software_sentences
from sociolect.results.model_blocks import (
    MAX_PAGE_ROWS,
    convergence_blocks,
    effect_bar,
    main_effects_chart,
    methods_text,
    model_blocks,
    omission_blocks,
    people_charts,
    truncation_note,
)
from sociolect.results.page import Block, Page, Personal, Searchable
from sociolect.results.timeline_chart import timeline_blocks

_CONCORDANCE_HEADINGS = (
    "speaker, utterance",
    "kind",
    "direction",
    "before the switch",
    "from the switch",
    "translation",
)
# The columns of the switches, in the order of the fields of a concordance's `Line`.
_LINE_COLUMNS = (
    "conversation",
    "utterance",
    "speaker",
    "previous",
    "kind",
    "direction",
    "left",
    "right",
    "translation",
)
_SEARCH_PLACES = ("just before the switch", "just after the switch", "on either side of the switch")
_DEFINITIONS = (
    "A switch is a change of language from one unambiguous word to the next, where such a word has "
    "exactly one language. An utterance is mixed if it has unambiguous words of two, or a word "
    "with parts of both. Models of utterances use those with two unambiguous words or more. In a "
    "formula, the column “clear” is an utterance's number of unambiguous words."
)


def description_page(description: Description) -> Page:
    """Build the HTML report on one corpus's code-switching: measures, regressions, concordance."""
    mixing, choice = named_models(description)
    language_names = [language_name(tag) for tag in description.languages]
    sections: dict[str, list[Block]] = {
        "Your codes": [tables.codes_table(description)] if len(description.codes) else [],
        "How much is mixed": [tables.corpus_table(description)],
        "What is switched": list(_stretch_blocks(description)),
        "The conversations": [
            *timeline_blocks(description.timelines, language_names, "language"),
            Personal(list(_measure_blocks(description, "conversations"))),
        ],
        "Who mixes": list(_speaker_blocks(description)),
        "What goes with mixing": [
            *model_blocks(mixing),
            *_word_list_blocks(description, "shared_words"),
        ],
        "The choice of language": [
            "This model is about answers to another speaker. An answer's language is the one that "
            "most of its words have.",
            *model_blocks(choice),
            *convergence_blocks(description.convergence, choice.wording.noun),
        ],
        "Words before a switch": list(_trigger_blocks(description)),
        "Every switch": list(_concordance_blocks(description)),
        "What was left out": omission_blocks(description.notes, description.skipped),
    }

    languages = " and ".join(map(language_title, description.languages))
    coverage = "Every conversation is counted."
    if description.where:
        coverage = "Only some utterances are counted."
    methods = (
        f"{size_clause(description)}. {_DEFINITIONS} {methods_text([mixing, choice])} "
        f"{software_sentences(installed_versions())}"
    )
    return Page(
        title=f"Code-switching in {description.title}",
        about=DataDescription(description.title, f"Its speakers use {languages}. {coverage}"),
        findings=description.findings,
        sections=sections,
        warnings=description.warnings,
        methods=methods,
        personal=personal_sentences(description),
        private=description.private,
        summary=description.summary,
        chart=main_effects_chart(mixing) or _language_shares_chart(description),
    )


def communities_page(communities: Communities) -> Page:
    """Build the HTML report that compares code-switching in several corpora."""
    descriptions = communities.descriptions
    measures, differences = comparison.main_tables(communities)
    pooled = comparison.pooled_model(communities)
    sections: dict[str, list[Block]] = {
        "How much is mixed": [
            measures,
            "Each corpus's own report is in the folder of its name.",
            *model_blocks(pooled),
        ],
        "Do the effects differ?": [],
        "What was left out": omission_blocks(communities.notes, Counter()),
    }
    is_linear = comparison.is_linear(communities)
    effects = _effect_bars(communities, is_linear)
    if effects:
        chart = effects_chart("differences", "Effects by corpus", effects, is_linear)
        sections["Do the effects differ?"] = [differences, chart]

    models = []
    for name, description in descriptions.items():
        for model in named_models(description):
            wording = replace(model.wording, heading_suffix=f", in {name}")
            models.append(replace(model, wording=wording))
    methods = (
        f"{_DEFINITIONS} {methods_text([*models, pooled])} The corpora's effects are compared by "
        f"Cochran's Q. {software_sentences(installed_versions())}"
    )
    titles = dict.fromkeys(description.title for description in descriptions.values())
    aliases = {name: f"corpus {number}" for number, name in enumerate(descriptions, start=1)}
    shares = [
        Bar(name, "", 100 * description.corpus["share_mixed"].item())
        for name, description in descriptions.items()
    ]
    return Page(
        title=f"Code-switching in {format_list(descriptions)}",
        about=DataDescription(" and ".join(titles)),
        findings=communities.findings,
        sections=sections,
        warnings=communities.warnings,
        methods=methods,
        private=replace(communities.private, aliases=aliases),
        summary=communities.summary,
        chart=bar_chart("mixing", "Mixed utterances in each corpus", ("Utterances, %", ""), shares),
    )


def _effect_bars(communities: Communities, is_linear: bool) -> list[Bar]:
    """Return a chart bar for each regression effect in each corpus.

    With `is_linear`, only linear coefficients get one, and otherwise only odds ratios.
    """
    wording = comparison.shared_wording(communities)
    effect_bars = []
    for difference in compare_effects(communities.descriptions):
        label = comparison.difference_label(difference, wording)
        for name, (effect, model) in difference.estimates.items():
            if effect.is_linear == is_linear:
                effect_bars.append(effect_bar(model, effect, wording, f"{name}: {label}"))
    return effect_bars


def _language_shares_chart(description: Description) -> Chart:
    """Make a bar chart of each language's share of the words that have exactly one language."""
    shares = [
        Bar(language_name(tag), "", 100 * description.corpus[f"share_{tag}"].item())
        for tag in description.languages
    ]
    return bar_chart(
        "languages", "The share of each language", ("Unambiguous words, %", ""), shares
    )


def _stretch_blocks(description: Description) -> Iterator[Block]:
    """Yield the report's tables of what is switched, skipping any that are empty.

    They cover runs of words in another language, their parts of speech, and single inserted words.
    """
    if len(description.stretches):
        yield tables.stretches_table(description)
    if len(description.parts_of_speech):
        yield tables.parts_of_speech_table(description)
    yield from _word_list_blocks(description, "insertions")
    yield from _word_list_blocks(description, "mixed_words")


def _word_list_blocks(description: Description, name: str) -> Iterator[Block]:
    """Yield the report's frequency table for the word list `name`, unless that list is empty.

    `name` is `insertions` (single words of another language), `shared_words` (which belong to both
    languages) or `mixed_words` (which have parts of both).
    """
    n_words = len(tables.word_types(description, name))
    if n_words:
        table = Searchable(tables.words_table(description, name, MAX_PAGE_ROWS), ["word"])
        yield Personal([table, *truncation_note(name, n_words)])


def _measure_blocks(description: Description, name: str) -> Iterator[Block]:
    """Yield the report's table of code-switching measures, and a note if it is truncated.

    `name` says what its rows are: `conversations`, `speakers` or `groups`.
    """
    yield Searchable(tables.mixing_table(description, name, MAX_PAGE_ROWS))
    yield from truncation_note(name, len(getattr(description, name)))


def _speaker_blocks(description: Description) -> Iterator[Block]:
    """Yield the charts and the tables of how much each speaker and each group mixes."""
    speakers = description.speakers
    yield from people_charts(
        noun="mixing",
        attributes=description.attributes,
        names=speakers["speaker"],
        heights=100 * speakers["share_mixed"],
        sizes=speakers["utterances"],
        axes=("Mixed utterances, %", "Utterances"),
    )
    if len(description.groups):
        yield from _measure_blocks(description, "groups")
        yield (
            "A group's utterances are pooled, so those who say most count most, and a group of a "
            "few speakers describes only them. The model below allows for both. A group of fewer "
            f"than {MIN_PEOPLE_PER_VALUE} people isn't shown."
        )
    yield Personal(list(_measure_blocks(description, "speakers")))


def _trigger_blocks(description: Description) -> Iterator[Block]:
    """Yield the table of the words before a switch, if any could be tested."""
    if len(description.triggers):
        yield Personal([Searchable(tables.triggers_table(description, MAX_PAGE_ROWS), ["word"])])


def _concordance_blocks(description: Description) -> Iterator[Block]:
    """Yield the searchable list of switches with its notes, if there are any switches."""
    if description.switches.empty:
        return
    switches = description.switches.assign(**description.quotations)[:MAX_CONCORDANCE_LINES]
    switches = switches.fillna({"translation": "", "speaker": UNKNOWN})
    previous_speaker = switches["previous_speaker"].fillna(UNKNOWN)
    is_new_speaker = previous_speaker != switches["speaker"]
    switches = switches.assign(previous=previous_speaker.where(is_new_speaker, ""))
    concordance = Concordance.from_rows(
        rows=switches[list(_LINE_COLUMNS)].to_numpy(object).tolist(),
        headings=_CONCORDANCE_HEADINGS,
        places=_SEARCH_PLACES,
        around=description.around,
    )
    legend = (
        "A slash ends an utterance, and xxx is unintelligible or untranscribed. Choose a line to "
        "see the talk around it. switches.csv adds times, glosses, the new span's length and the "
        "speaker's attributes."
    )
    overflow_note = truncation_note("switches", len(description.switches), MAX_CONCORDANCE_LINES)
    yield Personal([concordance, legend, *overflow_note])
