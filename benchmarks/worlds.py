"""Make up corpora that are as irregular as real ones, and have only the effects that are planted.

People and conversations differ, and so do the conversations' lengths. Topics come and go, each with
its own words, language and rate of mixing. A fifth of the utterances are one-word backchannels.

The benchmarks' figures depend on the order of the random draws here.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import exp, log
from random import Random
from typing import Literal, NamedTuple

from sociolect import Conversation, Corpus, Speaker, Utterance

_N_TOPICS = 30
_BACKCHANNEL_SHARE = 0.2
_SHARED_WORDS = ("ok", "oh", "taxi")


@dataclass(frozen=True)
class World:
    """The settings from which a corpus is made up.

    Attributes:
        people: The number of speakers.
        rounds: The number of conversations that each speaker has. Partners are drawn anew for each.
        typical_utterances: The number of utterances in a typical conversation.
        topic_length: A topic's mean length in utterances, or 0 for a corpus with no topics.
        continuation_effect: How much likelier, in log odds, people are to mix when they go on with
            their own turn.
        shared_words: Whether a word that both languages share is `replacing` another word, or is
            `inserted` between two.
        planted: The log odds of each real effect, by its term. Those on the choice of language
            start with `choice`, and `before` is the share of switches that "like" comes before.
            `convergence` is the share of the gap in two partners' choices that closes by the end.
        speaker_deviation: The standard deviation of the speakers' log odds.
    """

    people: int = 40
    rounds: int = 1
    typical_utterances: int = 200
    topic_length: int = 25
    continuation_effect: float = 0
    shared_words: Literal["replacing", "inserted"] = "replacing"
    planted: Mapping[str, float] = field(default_factory=dict)
    speaker_deviation: float = 0.7

    def planted_log_odds(self, terms: Mapping[str, float], prefix: str = "") -> float:
        """Sum each term's value times its planted effect, which is named `prefix` + the term."""
        return sum(self.planted.get(prefix + name, 0) * value for name, value in terms.items())


class _BilingualHabits(NamedTuple):
    """One speaker's log odds of mixing and of Spanish, and what going on with a turn adds."""

    mixing: float
    spanish: float
    continuation: float


class _TopicEffects(NamedTuple):
    """What each topic adds to the log odds of mixing, and to those of speaking Spanish."""

    mixing: list[float]
    spanish: list[float]


def make_bilingual_corpus(world: World, seed: int) -> Corpus:
    """Make up a corpus in English and Spanish, with a language tag on every word."""
    random = Random(seed)
    speakers = _draw_speakers(world, random)
    topic_effects = _TopicEffects(
        mixing=_draw_topic_effects(world, random), spanish=_draw_topic_effects(world, random)
    )
    habits = {speaker.id: _draw_bilingual_habits(world, random, speaker) for speaker in speakers}

    def draw_utterances(partners: Sequence[Speaker]) -> Iterator[Utterance]:
        return _draw_bilingual_utterances(world, random, partners, habits, topic_effects)

    return _build_corpus(_draw_partners(world, random, speakers), draw_utterances)


def make_filler_corpus(world: World, seed: int) -> Corpus:
    """Make up a corpus in which each utterance starts with "um" or "uh".

    A speaker's habit is her own log odds of "um".
    """
    random = Random(seed)
    speakers = _draw_speakers(world, random)
    topic_effects = _draw_topic_effects(world, random)
    habits = {}
    for speaker in speakers:
        gender_effect = world.planted_log_odds({"gender": _is_man(speaker)})
        habits[speaker.id] = random.gauss(0, world.speaker_deviation) + gender_effect

    def draw_utterances(partners: Sequence[Speaker]) -> Iterator[Utterance]:
        conversation_effects = [random.gauss(0, 0.3) for _ in partners]
        last_was_um = [False, False]
        for number, (side, topic) in enumerate(_draw_sides_and_topics(world, random), start=1):
            speaker = partners[side]
            listener = partners[1 - side]
            listener_terms = {
                "gender": _is_man(listener),
                "habit": habits[listener.id],
                "last": last_was_um[1 - side],
            }
            log_odds = habits[speaker.id] + conversation_effects[side] + topic_effects[topic]
            log_odds += world.planted_log_odds(listener_terms, prefix="partner_")
            last_was_um[side] = _draw_event(random, log_odds)
            filler = "um" if last_was_um[side] else "uh"
            other_words = [f"w{random.randrange(99)}" for _ in range(random.randint(1, 6))]
            words = (filler, *other_words)
            yield Utterance(number, speaker.id, words, languages=("",) * len(words))

    return _build_corpus(_draw_partners(world, random, speakers), draw_utterances)


def _build_corpus(
    all_partners: Iterable[Sequence[Speaker]],
    draw_utterances: Callable[[Sequence[Speaker]], Iterable[Utterance]],
) -> Corpus:
    """Build a corpus with one conversation for each two partners."""
    conversations = {}
    for number, partners in enumerate(all_partners):
        name = f"c{number:03}"
        speakers = {speaker.id: speaker for speaker in partners}
        conversations[name] = Conversation(name, tuple(draw_utterances(partners)), speakers)
    return Corpus(conversations, Counter())


def _is_man(speaker: Speaker) -> bool:
    return speaker.attributes["gender"] == "male"


def _draw_event(random: Random, log_odds: float) -> bool:
    """Draw whether an event with these log odds happens."""
    return random.random() < 1 / (1 + exp(-log_odds))


def _draw_speakers(world: World, random: Random) -> list[Speaker]:
    """Draw the world's speakers, each with an age, a gender and a school."""
    speakers = []
    for number in range(world.people):
        attributes = {
            "age": str(random.randint(18, 80)),
            "gender": random.choice(["female", "male"]),
            "school": "abc"[number % 3],
        }
        speakers.append(Speaker(f"P{number:02}", attributes, shared=True))
    return speakers


def _draw_partners(
    world: World, random: Random, speakers: Sequence[Speaker]
) -> Iterator[Sequence[Speaker]]:
    """Yield the two speakers of each conversation. Everyone is paired once in each round."""
    for _ in range(world.rounds):
        shuffled = random.sample(speakers, len(speakers))
        for start in range(0, len(shuffled), 2):
            yield shuffled[start : start + 2]


def _draw_sides_and_topics(world: World, random: Random) -> Iterator[tuple[int, int]]:
    """Yield, for each utterance of a conversation, which partner (0 or 1) speaks, and the topic."""
    side = 0
    topic = random.randrange(_N_TOPICS)
    chances_of_going_on = [random.uniform(0.2, 0.7) for _ in range(2)]
    n_utterances = 10 + round(world.typical_utterances * random.lognormvariate(-0.15, 0.5))
    for _ in range(n_utterances):
        if random.random() >= chances_of_going_on[side]:
            side = 1 - side
        if world.topic_length and random.random() < 1 / world.topic_length:
            topic = random.randrange(_N_TOPICS)
        yield side, topic


def _draw_topic_effects(world: World, random: Random) -> list[float]:
    """Draw the log odds that each topic adds to an outcome. They are 0 in a world of no topics."""
    deviation = 1 if world.topic_length else 0
    return [random.gauss(0, deviation) for _ in range(_N_TOPICS)]


def _draw_bilingual_habits(world: World, random: Random, speaker: Speaker) -> _BilingualHabits:
    """Draw a speaker's habits, with any planted effects of her age, gender and school."""
    terms = {
        "age": int(speaker.attributes["age"]) - 50,
        "gender": _is_man(speaker),
        "school": speaker.attributes["school"] == "b",
    }
    deviation = world.speaker_deviation
    return _BilingualHabits(
        mixing=random.gauss(-1.3, deviation) + world.planted_log_odds(terms),
        spanish=random.gauss(-0.5, deviation) + world.planted_log_odds(terms, prefix="choice "),
        continuation=random.gauss(1, 0.5) * world.continuation_effect,
    )


def _draw_bilingual_utterances(
    world: World,
    random: Random,
    partners: Sequence[Speaker],
    habits: Mapping[str, _BilingualHabits],
    topic_effects: _TopicEffects,
) -> Iterator[Utterance]:
    """Draw one bilingual conversation. Each utterance may depend on the one before it."""
    conversation_effect = random.gauss(0, 0.3)
    sides_and_topics = list(_draw_sides_and_topics(world, random))
    previous_side = None
    previous_was_mixed = False
    previous_had_shared_word = False
    last_was_spanish = [False, False]
    for number, (side, topic) in enumerate(sides_and_topics, start=1):
        speaker_habits = habits[partners[side].id]
        listener_habits = habits[partners[1 - side].id]
        continues_turn = side == previous_side
        n_words = _draw_utterance_length(random)
        shared_log_odds = -3 + topic_effects.mixing[topic] / 2
        is_shared = [_draw_event(random, shared_log_odds) for _ in range(n_words)]

        gap = listener_habits.spanish - speaker_habits.spanish
        convergence_term = {"convergence": gap / 2 * number / len(sides_and_topics)}
        choice_terms = {
            "partner": last_was_spanish[1 - side] and not continues_turn,
            "last": last_was_spanish[side],
        }
        spanish_log_odds = (
            speaker_habits.spanish
            + world.planted_log_odds(convergence_term)
            + conversation_effect
            + topic_effects.spanish[topic]
            + world.planted_log_odds(choice_terms, prefix="choice ")
        )
        is_spanish = _draw_event(random, spanish_log_odds)

        previous_role = "own" if continues_turn else "heard"
        mixing_terms = {
            "shared": any(is_shared),
            "length": log(n_words / 5),
            f"{previous_role}_mixed": previous_was_mixed,
            f"{previous_role}_shared": previous_had_shared_word,
        }
        mixing_log_odds = speaker_habits.mixing + conversation_effect + topic_effects.mixing[topic]
        if continues_turn:
            mixing_log_odds += speaker_habits.continuation
        mixing_log_odds += world.planted_log_odds(mixing_terms)
        is_mixed = n_words > 1 and _draw_event(random, mixing_log_odds)

        words, tags = _draw_words_and_tags(
            world, random, topic, is_spanish=is_spanish, is_mixed=is_mixed, is_shared=is_shared
        )
        yield Utterance(number, partners[side].id, words, tags)

        previous_side = side
        previous_was_mixed = "eng" in tags and "spa" in tags
        previous_had_shared_word = any(is_shared)
        last_was_spanish[side] = is_spanish


def _draw_utterance_length(random: Random) -> int:
    """Draw an utterance's number of words."""
    if random.random() < _BACKCHANNEL_SHARE:
        return 1
    return 2 + int(random.expovariate(1 / 5))


def _draw_words_and_tags(
    world: World,
    random: Random,
    topic: int,
    *,
    is_spanish: bool,
    is_mixed: bool,
    is_shared: Sequence[bool],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Draw an utterance's words and their language tags. A third of the words are the topic's.

    `is_shared` has an entry for each word: whether a word of both languages stands at its place.
    """
    matrix_language = "spa" if is_spanish else "eng"
    embedded_language = "eng" if is_spanish else "spa"
    n_words = len(is_shared)
    tags = [matrix_language] * n_words
    switch_index = 0
    if is_mixed:
        max_embedded = max((n_words - 1) // 2, 1)
        n_embedded = min(1 + int(random.expovariate(1)), max_embedded)
        earliest_index = 1 if n_words == 2 else 0
        switch_index = random.randint(earliest_index, n_words - n_embedded)
        tags[switch_index : switch_index + n_embedded] = [embedded_language] * n_embedded

    words = [
        f"{tag}{random.randrange(40)}" if random.random() < 2 / 3 else f"{tag}topic{topic}"
        for tag in tags
    ]
    if switch_index > 0 and random.random() < world.planted.get("before", 0):
        words[switch_index - 1] = "like"

    n_replaced = 1 if world.shared_words == "replacing" else 0
    for index in reversed(range(n_words)):  # so that an insertion moves no word that is yet to come
        if is_shared[index]:
            words[index : index + n_replaced] = [random.choice(_SHARED_WORDS)]
            tags[index : index + n_replaced] = ["eng&spa"]
    return tuple(words), tuple(tags)
