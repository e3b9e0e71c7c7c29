"""Put the description of a bilingual corpus into sentences."""

from pandas import DataFrame

from sociolect.errors import format_count, format_list
from sociolect.mixing.description import Description
from sociolect.mixing.triggers import MIN_TRIGGER_USES
from sociolect.mixing.utterances import ChoiceColumns
from sociolect.mixing.wording import named_models
from sociolect.results.convergence_report import convergence_sentence
from sociolect.results.effects import (
    ASSOCIATIONS,
    finding_sentences,
    model_labelled_rows_sentence,
    reported_factors,
    summary_line,
    summary_lines,
)
from sociolect.results.evidence import language_name
from sociolect.results.summary import Summary
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, SIGNIFICANCE_LEVEL

_MIN_UTTERANCES = 20  # for a speaker's rate of mixing to be quoted
_N_EXAMPLES = 3  # people, words or parts of speech that a sentence names


def summary(description: Description) -> Summary:
    """Summarise the share of utterances that mix languages, and the predictors of mixing."""
    mixing, choice = named_models(description)
    share_mixed = description.corpus["share_mixed"].item()
    lines = [
        f"{size_clause(description)}, and {share_mixed:.1%} of its utterances mix languages.",
        *summary_lines(mixing.model, mixing.wording, max_lines=3),
    ]
    partner_column = ChoiceColumns.for_language(description.languages[1]).partner
    if not description.has_formula and partner_column in reported_factors(choice.model):
        if choice.model.has_finding(partner_column):
            lines.append(summary_line(choice.model, choice.wording, partner_column))
        else:
            lines.append("People don't follow their partner's language significantly.")
    languages = " and ".join(map(language_name, description.languages))
    return Summary(f"Who mixes {languages}, and when?", lines)


def findings(description: Description) -> list[str]:
    """Return a corpus's code-switching results as paragraphs to quote.

    If the user gave a formula, the paragraphs on language choice and convergence are left out.
    """
    mixing, choice = named_models(description)
    speaker_factors = [name for name in mixing.model.factors if mixing.wording.attribute_of(name)]
    context_factors = [name for name in mixing.model.factors if name not in speaker_factors]
    speaker_effects = finding_sentences(mixing.model, mixing.wording, speaker_factors)
    context_effects = finding_sentences(mixing.model, mixing.wording, context_factors)
    paragraphs = [
        [
            f"{size_clause(description)}.",
            _language_shares_sentence(description),
            _stretch_counts_sentence(description),
            _switch_counts_sentence(description),
        ],
        [model_labelled_rows_sentence(mixing.model)],
        [*speaker_effects, _top_speakers_sentence(description)],
        [_lone_items_sentence(description), _parts_of_speech_sentence(description)],
        [*context_effects, _shared_words_sentence(description)],
    ]
    if not description.has_formula:
        paragraphs.append(finding_sentences(choice.model, choice.wording))
        paragraphs.append(
            [convergence_sentence(description.convergence, choice.wording.noun, "utterances")]
        )
    paragraphs.append([_triggers_sentence(description)])
    paragraphs.append([ASSOCIATIONS])
    texts = (" ".join(filter(None, paragraph)) for paragraph in paragraphs)
    return [text for text in texts if text]


def personal_sentences(description: Description) -> list[str]:
    """Return the sentences of the findings that name a person, or quote the corpus's words."""
    return [
        _top_speakers_sentence(description),
        _lone_items_sentence(description),
        _shared_words_sentence(description),
        _triggers_sentence(description),
    ]


def speaker_rate_range(description: Description) -> dict[str, float]:
    """Return the `lowest`, `median` and `highest` of the speakers' shares of mixed utterances.

    Only speakers with 20 utterances count. If there are too few of them, the result is empty.
    """
    rates = _speakers_with_enough_utterances(description)["share_mixed"]
    if len(rates) < MIN_CLUSTERS_FOR_INTERVAL:
        return {}
    return {"lowest": rates.min(), "median": rates.median(), "highest": rates.max()}


def size_clause(description: Description) -> str:
    """Return a sentence, without its full stop, that counts words, speakers and conversations."""
    totals = description.corpus.to_dict("records")[0]
    size = format_count(totals["words"], "word")
    if totals["speakers"]:
        size += f" by {format_count(totals['speakers'] - totals['bystanders'], 'speaker')}"
    if totals["bystanders"]:
        size += f" and {format_count(totals['bystanders'], 'bystander')}"
    size += f" in {format_count(totals['conversations'], 'conversation')}"
    return f"The {description.subject} has {size}"


def _speakers_with_enough_utterances(description: Description) -> DataFrame:
    return description.speakers[description.speakers["utterances"] >= _MIN_UTTERANCES]


def _language_shares_sentence(description: Description) -> str:
    """Say what percentage of the words each language has, among words with just one language."""
    totals = description.corpus.to_dict("records")[0]
    shares = (f"{totals[f'share_{tag}']:.1%} {language_name(tag)}" for tag in description.languages)
    return f"The words whose language is unambiguous are {' and '.join(shares)}."


def _stretch_counts_sentence(description: Description) -> str:
    """Say what share of utterances mix languages, and count the other-language material in them.

    Single words (lone items) and longer runs of words (stretches) are counted separately.
    """
    totals = description.corpus.to_dict("records")[0]
    counts = format_count(totals["lone_items"], "lone item")
    if totals["mixed_words"]:
        counts += f", {format_count(totals['mixed_words'], 'word')} mixed inside,"
    counts += f" and {format_count(totals['longer_stretches'], 'longer stretch')}"
    return (
        f"{totals['share_mixed']:.1%} of the utterances mix languages. They hold {counts}. A lone "
        "item is a single word of another language: an insertion, a loan or a discourse marker."
    )


def _switch_counts_sentence(description: Description) -> str:
    """Say how many switches fall inside an utterance, between utterances, and across speakers."""
    totals = description.corpus.to_dict("records")[0]
    text = (
        f"Counting both edges of a stretch, the language switches "
        f"{format_count(totals['switches'], 'time')}: {totals['inside']:,} inside an utterance "
        f"({totals['returns']:,} of them back to its host language), {totals['own']:,} between two "
        f"utterances of one speaker, and {totals['across']:,} from one speaker to the next."
    )
    if totals["gap"]:
        text += f" The other {totals['gap']:,} follow an untranscribed turn."
    return text


def _top_speakers_sentence(description: Description) -> str:
    """Return a sentence with the median speaker's rate of mixing, and the speakers who mix most.

    It is "" if nobody mixes, or if too few speakers have enough utterances.
    """
    rates = speaker_rate_range(description)
    if not rates or rates["highest"] == 0:
        return ""
    speakers = _speakers_with_enough_utterances(description).nlargest(_N_EXAMPLES, "share_mixed")
    names = (
        f"{row.speaker} ({row.share_mixed:.1%} of {row.utterances:,})"
        for row in speakers.itertuples()
    )
    return (
        f"Among speakers with {_MIN_UTTERANCES} utterances or more, the median share of mixed "
        f"utterances is {rates['median']:.1%}, and the highest are those of {format_list(names)}."
    )


def _format_word_uses(words: DataFrame) -> str:
    """Join words and their numbers of uses, as: “pero” (105), “so” (45)."""
    return format_list(f"“{row.word}” ({row.uses:,})" for row in words.itertuples())


def _lone_items_sentence(description: Description) -> str:
    """Return a sentence on lone items, which are single words inserted from another language.

    It counts the distinct ones and names the commonest. It is "" if there are none.
    """
    words = description.insertions
    if words.empty:
        return ""
    return (
        f"The lone items are {format_count(len(words), 'different word')}, of which "
        f"{(words['uses'] == 1).sum():,} are used only once. The commonest are "
        f"{_format_word_uses(words[:_N_EXAMPLES])}."
    )


def _parts_of_speech_sentence(description: Description) -> str:
    """Name the commonest parts of speech of single inserted words, or return "" if unknown."""
    commonest = description.parts_of_speech.query("single > 0")[:_N_EXAMPLES]
    if commonest.empty:
        return ""
    shares = [
        f"{row.share_single:.0%} are {row.pos}, against {row.share_all:.0%} of all words"
        for row in commonest.itertuples()
    ]
    words = "lone items and words mixed inside" if len(description.mixed_words) else "lone items"
    return f"Of the {words} that have a part of speech, {'; '.join(shares)}."


def _shared_words_sentence(description: Description) -> str:
    """Return a sentence that names the commonest words that belong to both languages.

    It is "" if there are none, or if the regression of mixing has no term for such words.
    """
    words = description.shared_words
    if words.empty or not description.mixing_model.term("shared"):
        return ""
    commonest = words[: 2 * _N_EXAMPLES]
    share = commonest["uses"].sum() / words["uses"].sum()
    return (
        f"A shared word is one that both languages have. The commonest, with {share:.0%} of all "
        f"their uses, are {_format_word_uses(commonest)}."
    )


def _triggers_sentence(description: Description) -> str:
    """Say which words come before a switch significantly often, or why none was tested."""
    tested = description.triggers
    if tested.empty:
        return (
            f"No word can be tested for coming before a switch: it takes {MIN_TRIGGER_USES} uses "
            f"by {MIN_CLUSTERS_FOR_INTERVAL} speakers."
        )
    significant = tested[tested["q"] < SIGNIFICANCE_LEVEL]
    n_significant = len(significant) or "none"
    verb = "are" if len(significant) > 1 else "is"
    text = (
        f"Of the {format_count(len(tested), 'word')} tested, {n_significant} {verb} followed by a "
        "switch out of the host language significantly more often than the other words of the same "
        "utterances"
    )
    if significant.empty:
        return f"{text}."
    words = (f"“{row.word}” ({row.ratio:.1f} times as often)" for row in significant.itertuples())
    return f"{text} (q < {SIGNIFICANCE_LEVEL}): {format_list(words, 5)}."
