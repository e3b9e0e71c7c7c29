"""The description of a bilingual corpus in sentences."""

from typing import TYPE_CHECKING

from pandas import DataFrame

from sociolect.errors import counted, listed
from sociolect.mixing.triggers import FEWEST_USES
from sociolect.results.courses import convergence_sentence
from sociolect.results.effects import ASSOCIATIONS, sentences
from sociolect.results.evidence import language_name
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL

if TYPE_CHECKING:
    from sociolect.mixing.description import Description

_ENOUGH = 20  # utterances, for a speaker's rate to be quoted
_NAMED = 3  # people, words or parts of speech


def findings(results: "Description") -> list[str]:
    """Put the results into paragraphs to quote."""
    mixing, choice = results.mixing_model, results.choice_model
    wording, speaking = results.wording(mixing), results.wording(choice)
    people = [name for name in mixing.factors if wording.is_about_people(name)]
    context = sentences(mixing, wording, [name for name in mixing.factors if name not in people])
    paragraphs = (
        [_size(results), _kinds(results), _switches(results)],
        [*sentences(mixing, wording, people), _keenest(results)],
        [_insertions(results), _parts_of_speech(results)],
        [*context, _shared(results)],
        sentences(choice, speaking),
        [convergence_sentence(results.convergence, speaking.noun, "utterances")],
        [_before_a_switch(results)],
        [ASSOCIATIONS],
    )
    return [text for own in paragraphs if (text := " ".join(filter(None, own)))]


def personal_sentences(results: "Description") -> list[str]:
    """The sentences among the findings that name a person, or quote the corpus's words."""
    return [say(results) for say in (_keenest, _insertions, _shared, _before_a_switch)]


def spread(results: "Description") -> dict[str, float]:
    """The share of mixed utterances among the speakers who say enough, if enough do."""
    rates = _quotable(results)["share_mixed"]
    found = {"lowest": rates.min(), "median": rates.median(), "highest": rates.max()}
    return found if len(rates) >= FEWEST_FOR_AN_INTERVAL else {}


def _quotable(results: "Description") -> DataFrame:
    return results.speakers[results.speakers["utterances"] >= _ENOUGH]


def _size(results: "Description") -> str:
    whole = results.corpus.to_dict("records")[0]
    people = f" by {counted(whole['speakers'] - whole['bystanders'], 'speaker')}"
    people += f" and {counted(whole['bystanders'], 'bystander')}" * bool(whole["bystanders"])
    shares = (f"{whole[f'share_{tag}']:.1%} {language_name(tag)}" for tag in results.languages)
    return (
        f"The corpus has {counted(whole['words'], 'word')}{people * bool(whole['speakers'])} in "
        f"{counted(whole['conversations'], 'conversation')}. The words with one language are "
        f"{' and '.join(shares)}."
    )


def _kinds(results: "Description") -> str:
    whole = results.corpus.to_dict("records")[0]
    return (
        f"{whole['share_mixed']:.1%} of the utterances mix languages. They hold "
        f"{counted(whole['lone_items'], 'lone word')} of another language, which much of the field "
        f"counts as borrowings, and {counted(whole['longer_stretches'], 'longer stretch')}."
    ) + f" The corpus also has {counted(whole['mixed_words'], 'word')} mixed inside." * bool(
        whole["mixed_words"]
    )


def _switches(results: "Description") -> str:
    whole = results.corpus.to_dict("records")[0]
    return (
        f"Counting both edges of a stretch, the language changes "
        f"{counted(whole['switches'], 'time')}: {whole['inside']:,} inside an utterance "
        f"({whole['returns']:,} of them back to its host language), {whole['own']:,} between two "
        f"utterances of one speaker, and {whole['across']:,} from one speaker to the next."
    ) + f" The other {whole['gap']:,} follow an untranscribed turn." * bool(whole["gap"])


def _keenest(results: "Description") -> str:
    if not ((rates := spread(results)) and rates["highest"]):
        return ""
    top = _quotable(results).nlargest(_NAMED, "share_mixed")
    named = (
        f"{one.speaker} ({one.share_mixed:.1%} of {one.utterances:,})" for one in top.itertuples()
    )
    return (
        f"Among speakers with {_ENOUGH} utterances or more, the median share that is mixed is "
        f"{rates['median']:.1%}, and the highest are those of {listed(named)}."
    )


def _commonest(words: DataFrame, most: int) -> str:
    return listed(f"“{one.word}” ({one.uses:,})" for one in words[:most].itertuples())


def _insertions(results: "Description") -> str:
    if (words := results.insertions).empty:
        return ""
    return (
        f"The lone items are {counted(len(words), 'different word')}, of which "
        f"{(words['uses'] == 1).sum():,} are used only once. The commonest are "
        f"{_commonest(words, _NAMED)}."
    )


def _parts_of_speech(results: "Description") -> str:
    top = results.parts_of_speech.query("lone > 0")[:_NAMED]
    shares = [
        f"{one.share_lone:.0%} are {one.pos}, against {one.share_all:.0%} of all words"
        for one in top.itertuples()
    ]
    return f"Of those with a part of speech, {'; '.join(shares)}." if shares else ""


def _shared(results: "Description") -> str:
    words, most = results.shared_words, 2 * _NAMED
    if words.empty or not results.mixing_model.term("shared"):
        return ""
    return (
        f"A shared word is one that both languages have. The commonest, with "
        f"{words['uses'][:most].sum() / words['uses'].sum():.0%} of all their uses, are "
        f"{_commonest(words, most)}."
    )


def _before_a_switch(results: "Description") -> str:
    if (tested := results.triggers).empty:
        return (
            f"No word can be tested for coming before a switch: it takes {FEWEST_USES} uses by "
            f"{FEWEST_FOR_AN_INTERVAL} speakers."
        )
    found = tested[tested["q"] < LEVEL]
    words = listed((f"“{w.word}” ({w.ratio:.1f} times as often)" for w in found.itertuples()), 5)
    return (
        f"Words before a switch: people leave the host language after {len(found) or 'none'} of "
        f"the {counted(len(tested), 'word')} tested clearly more often than elsewhere in the same "
        f"utterances{f' (q < {LEVEL}): {words}' * bool(words)}."
    )
