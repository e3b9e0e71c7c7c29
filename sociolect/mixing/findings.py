"""The description of a bilingual corpus in sentences."""

from pandas import DataFrame

from sociolect.errors import format_count, format_list
from sociolect.mixing.description import Description
from sociolect.mixing.triggers import FEWEST_USES
from sociolect.mixing.utterances import ChoiceColumns
from sociolect.mixing.wording import named_models
from sociolect.results.courses import convergence_sentence
from sociolect.results.effects import (
    ASSOCIATIONS,
    labels_sentence,
    reported_factors,
    sentences,
    summary_line,
    summary_lines,
)
from sociolect.results.evidence import language_name
from sociolect.results.summary import Summary
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL

_FEWEST_UTTERANCES = 20  # for a speaker's rate to be quoted
_N_NAMED = 3  # people, words or parts of speech


def summary(description: Description) -> Summary:
    """Say in a few short lines how much is mixed, and what goes with it."""
    mixing, choice = named_models(description)
    share_mixed = description.corpus["share_mixed"].item()
    size = _size(description).partition(". ")[0]
    lines = [
        f"{size}, and {share_mixed:.1%} of its utterances mix languages.",
        *summary_lines(mixing.model, mixing.wording, most=3),
    ]
    following = ChoiceColumns.of(description.languages[1]).partner
    if not description.has_formula and following in reported_factors(choice.model):
        if choice.model.has_finding(following):
            lines.append(summary_line(choice.model, choice.wording, following))
        else:
            lines.append("People don't follow their partner's language significantly.")
    languages = " and ".join(map(language_name, description.languages))
    return Summary(f"Who mixes {languages}, and when?", lines)


def findings(description: Description) -> list[str]:
    """Put the results into paragraphs to quote. With a user's formula, none is about partners."""
    mixing, choice = named_models(description)
    about_people = [name for name in mixing.model.factors if mixing.wording.attribute_of(name)]
    about_context = [name for name in mixing.model.factors if name not in about_people]
    paragraphs = [
        [_size(description), _kinds(description), _switches(description)],
        [labels_sentence(mixing.model)],
        [*sentences(mixing.model, mixing.wording, about_people), _keenest(description)],
        [_insertions(description), _parts_of_speech(description)],
        [*sentences(mixing.model, mixing.wording, about_context), _shared(description)],
    ]
    if not description.has_formula:
        course = convergence_sentence(description.convergence, choice.wording.noun, "utterances")
        paragraphs += [sentences(choice.model, choice.wording), [course]]
    paragraphs += [[_before_a_switch(description)], [ASSOCIATIONS]]
    texts = (" ".join(filter(None, paragraph)) for paragraph in paragraphs)
    return [text for text in texts if text]


def personal_sentences(description: Description) -> list[str]:
    """List the sentences among the findings that name a person, or quote the corpus's words."""
    return [write(description) for write in (_keenest, _insertions, _shared, _before_a_switch)]


def range_of_rates(description: Description) -> dict[str, float]:
    """Sum up the shares of mixed utterances of the speakers who say enough, if enough do."""
    rates = _quotable_speakers(description)["share_mixed"]
    if len(rates) < FEWEST_FOR_AN_INTERVAL:
        return {}
    return {"lowest": rates.min(), "median": rates.median(), "highest": rates.max()}


def _quotable_speakers(description: Description) -> DataFrame:
    return description.speakers[description.speakers["utterances"] >= _FEWEST_UTTERANCES]


def _size(description: Description) -> str:
    totals = description.corpus.to_dict("records")[0]
    size = format_count(totals["words"], "word")
    if totals["speakers"]:
        size += f" by {format_count(totals['speakers'] - totals['bystanders'], 'speaker')}"
    if totals["bystanders"]:
        size += f" and {format_count(totals['bystanders'], 'bystander')}"
    shares = (f"{totals[f'share_{tag}']:.1%} {language_name(tag)}" for tag in description.languages)
    size += f" in {format_count(totals['conversations'], 'conversation')}"
    return (
        f"The {description.subject} has {size}. The words "
        f"with one language are {' and '.join(shares)}."
    )


def _kinds(description: Description) -> str:
    totals = description.corpus.to_dict("records")[0]
    kinds = [f"{format_count(totals['lone_items'], 'lone word')} of another language"]
    if totals["mixed_words"]:
        kinds.append(f"{format_count(totals['mixed_words'], 'word')} mixed inside,")
    return (
        f"{totals['share_mixed']:.1%} of the utterances mix languages. They hold "
        f"{', '.join(kinds)} and {format_count(totals['longer_stretches'], 'longer stretch')}. A "
        "lone word may be an insertion, a loan or a discourse marker."
    )


def _switches(description: Description) -> str:
    totals = description.corpus.to_dict("records")[0]
    text = (
        f"Counting both edges of a stretch, the language changes "
        f"{format_count(totals['switches'], 'time')}: {totals['inside']:,} inside an utterance "
        f"({totals['returns']:,} of them back to its host language), {totals['own']:,} between two "
        f"utterances of one speaker, and {totals['across']:,} from one speaker to the next."
    )
    if totals["gap"]:
        text += f" The other {totals['gap']:,} follow an untranscribed turn."
    return text


def _keenest(description: Description) -> str:
    rates = range_of_rates(description)
    if not rates or rates["highest"] == 0:
        return ""
    keenest = _quotable_speakers(description).nlargest(_N_NAMED, "share_mixed")
    names = (
        f"{row.speaker} ({row.share_mixed:.1%} of {row.utterances:,})"
        for row in keenest.itertuples()
    )
    return (
        f"Among speakers with {_FEWEST_UTTERANCES} utterances or more, the median share that is "
        f"mixed is {rates['median']:.1%}, and the highest are those of {format_list(names)}."
    )


def _commonest(words: DataFrame, most: int) -> str:
    return format_list(f"“{row.word}” ({row.uses:,})" for row in words[:most].itertuples())


def _insertions(description: Description) -> str:
    words = description.insertions
    if words.empty:
        return ""
    return (
        f"The lone items are {format_count(len(words), 'different word')}, of which "
        f"{(words['uses'] == 1).sum():,} are used only once. The commonest are "
        f"{_commonest(words, _N_NAMED)}."
    )


def _parts_of_speech(description: Description) -> str:
    commonest = description.parts_of_speech.query("single > 0")[:_N_NAMED]
    shares = [
        f"{row.share_single:.0%} are {row.pos}, against {row.share_all:.0%} of all words"
        for row in commonest.itertuples()
    ]
    words = "lone items and words mixed inside" if len(description.mixed_words) else "lone items"
    return f"Of the {words} that have a part of speech, {'; '.join(shares)}." if shares else ""


def _shared(description: Description) -> str:
    words = description.shared_words
    if words.empty or not description.mixing_model.term("shared"):
        return ""
    most = 2 * _N_NAMED
    return (
        f"A shared word is one that both languages have. The commonest, with "
        f"{words['uses'][:most].sum() / words['uses'].sum():.0%} of all their uses, are "
        f"{_commonest(words, most)}."
    )


def _before_a_switch(description: Description) -> str:
    tested = description.triggers
    if tested.empty:
        return (
            f"No word can be tested for coming before a switch: it takes {FEWEST_USES} uses by "
            f"{FEWEST_FOR_AN_INTERVAL} speakers."
        )
    significant = tested[tested["q"] < LEVEL]
    text = (
        f"Words before a switch: people leave the host language after {len(significant) or 'none'} "
        f"of the {format_count(len(tested), 'word')} tested significantly more often than "
        "elsewhere in the same utterances"
    )
    if significant.empty:
        return f"{text}."
    words = (f"“{row.word}” ({row.ratio:.1f} times as often)" for row in significant.itertuples())
    return f"{text} (q < {LEVEL}): {format_list(words, 5)}."
