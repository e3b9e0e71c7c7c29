"""Made-up talk that is as awkward as real talk, with no effect but those that are planted.

People and conversations differ, and so do the conversations' lengths. Topics come and go, each with
its own words, language and rate of mixing. A fifth of the utterances are one-word backchannels.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import exp, log
from random import Random

from sociolect import Conversation, Corpus, Speaker, Utterance

_TOPICS, _BACKCHANNELS = 30, 0.2


@dataclass(frozen=True)
class World:
    """The kind of corpus to make up.

    Attributes:
        people: They talk in couples, who are drawn anew for each of the `rounds`.
        turns: The utterances of a middling conversation.
        topic: A topic's mean length in utterances, or 0 for talk with no topics.
        habit: How much likelier, in log odds, people are to mix when they go on with a turn.
        shared: Whether shared words are `tagged` among the others, or `inserted` between them.
        planted: The log odds of each real effect, by its term. Those on the choice of language
            start with `choice`, and `before` is the share of switches that "like" comes before.
            `convergence` is the share of the gap in a couple's choices that has closed by the end.
        spread: The standard deviation of people's log odds.
    """

    people: int = 40
    rounds: int = 1
    turns: int = 200
    topic: int = 25
    habit: float = 0
    shared: str = "tagged"
    planted: Mapping[str, float] = field(default_factory=dict)
    spread: float = 0.7

    def effect(self, terms: Mapping[str, float], start: str = "") -> float:
        """The log odds that the planted effects give to some terms' values."""
        return sum(self.planted.get(start + name, 0) * value for name, value in terms.items())


def happens(random: Random, odds: float) -> bool:
    """Draw an event with some log odds."""
    return random.random() < 1 / (1 + exp(-odds))


def people(world: World, random: Random) -> list[Speaker]:
    """Speakers with an age, a gender and a school."""
    facts = (
        {"age": str(random.randint(18, 80)), "gender": random.choice(["female", "male"])}
        | {"school": "abc"[number % 3]}
        for number in range(world.people)
    )
    return [Speaker(f"P{number:02}", own, shared=True) for number, own in enumerate(facts)]


def couples(world: World, everyone: list[Speaker], random: Random) -> Iterator[list[Speaker]]:
    """The two speakers of each conversation."""
    for _ in range(world.rounds):
        order = random.sample(everyone, len(everyone))
        yield from (order[place : place + 2] for place in range(0, len(order), 2))


def turns(world: World, random: Random) -> Iterator[tuple[int, int]]:
    """Which of a couple says each utterance of a conversation, and on which topic."""
    who, topic = 0, random.randrange(_TOPICS)
    goes_on = [random.uniform(0.2, 0.7) for _ in range(2)]
    for _ in range(10 + round(world.turns * random.lognormvariate(-0.15, 0.5))):
        who = who if random.random() < goes_on[who] else 1 - who
        if world.topic and random.random() < 1 / world.topic:
            topic = random.randrange(_TOPICS)
        yield who, topic


def topic_effects(world: World, random: Random) -> list[float]:
    """The log odds that each topic adds to something."""
    return [random.gauss(0, 1) * bool(world.topic) for _ in range(_TOPICS)]


def bilinguals(world: World, seed: int) -> Corpus:
    """A corpus in English and Spanish."""
    random = Random(seed)
    everyone = people(world, random)
    mixing, spanish = topic_effects(world, random), topic_effects(world, random)
    bent: dict[str, tuple[float, float, float]] = {}
    for one in everyone:
        facts = {
            "age": int(one.attributes["age"]) - 50,
            "gender": one.attributes["gender"] == "male",
            "school": one.attributes["school"] == "b",
        }
        bent[one.id] = (
            random.gauss(-1.3, world.spread) + world.effect(facts),
            random.gauss(-0.5, world.spread) + world.effect(facts, "choice "),
            random.gauss(1, 0.5) * world.habit,
        )

    def utterances(couple: list[Speaker]) -> Iterator[Utterance]:
        mood, last, was = random.gauss(0, 0.3), -1, {"mixed": False, "shared": False}
        spoke = [False, False]
        course = list(turns(world, random))
        for number, (who, topic) in enumerate(course, 1):
            mixes, speaks, habit = bent[couple[who].id]
            gap = bent[couple[1 - who].id][1] - speaks
            speaks += world.effect({"convergence": gap / 2 * number / len(course)})
            size = 1 if random.random() < _BACKCHANNELS else 2 + int(random.expovariate(1 / 5))
            shared = [happens(random, -3 + mixing[topic] / 2) for _ in range(size)]
            before = {("own_" if who == last else "heard_") + k: own for k, own in was.items()}
            odds = mixes + mood + mixing[topic] + habit * (who == last)
            odds += world.effect({"shared": any(shared), "length": log(size / 5), **before})
            heard = {"partner": spoke[1 - who] * (who != last), "last": spoke[who]}
            follows = world.effect(heard, "choice ")
            spoke[who] = happens(random, speaks + mood + spanish[topic] + follows)
            mixed = size > 1 and happens(random, odds)
            words, tags = _words(world, random, topic, spoke[who], mixed, shared)
            was = {"mixed": {"eng", "spa"} <= {*tags}, "shared": any(shared)}
            last = who
            yield Utterance(number, couple[who].id, words, tags)

    return _corpus(couples(world, everyone, random), utterances)


def fillers(world: World, seed: int) -> Corpus:
    """A corpus with "um" or "uh" in each utterance. A habit is one's own log odds of "um"."""
    random = Random(seed)
    everyone, topics = people(world, random), topic_effects(world, random)
    men = {one.id: one.attributes["gender"] == "male" for one in everyone}
    habits = {
        k: random.gauss(0, world.spread) + world.effect({"gender": man}) for k, man in men.items()
    }

    def utterances(couple: list[Speaker]) -> Iterator[Utterance]:
        moods, last = [random.gauss(0, 0.3) for _ in couple], [False, False]
        for number, (who, topic) in enumerate(turns(world, random), 1):
            speaker, partner = couple[who].id, couple[1 - who].id
            heard = {"gender": men[partner], "habit": habits[partner], "last": last[1 - who]}
            odds = habits[speaker] + moods[who] + topics[topic] + world.effect(heard, "partner_")
            last[who] = happens(random, odds)
            others = (f"w{random.randrange(99)}" for _ in range(random.randint(1, 6)))
            words = ("um" if last[who] else "uh", *others)
            yield Utterance(number, speaker, words, ("",) * len(words))

    return _corpus(couples(world, everyone, random), utterances)


def _corpus(
    pairs: Iterable[list[Speaker]], utterances: Callable[[list[Speaker]], Iterable[Utterance]]
) -> Corpus:
    talks = (
        Conversation(f"c{number:03}", tuple(utterances(couple)), {one.id: one for one in couple})
        for number, couple in enumerate(pairs)
    )
    return Corpus({talk.id: talk for talk in talks}, Counter())


def _words(
    world: World, random: Random, topic: int, spanish: bool, mixed: bool, shared: list[bool]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """An utterance's words and tags. A third of the words belong to its topic."""
    host, other = ("spa", "eng") if spanish else ("eng", "spa")
    size = len(shared)
    tags = [host] * size
    if mixed:
        length = min(1 + int(random.expovariate(1)), max((size - 1) // 2, 1))
        start = random.randint(size == 2, size - length)
        tags[start : start + length] = [other] * length
    words = [
        f"{tag}{random.randrange(40)}" if random.random() < 2 / 3 else f"{tag}topic{topic}"
        for tag in tags
    ]
    if mixed and start and random.random() < world.planted.get("before", 0):
        words[start - 1] = "like"
    for place in reversed([place for place, own in enumerate(shared) if own]):
        replaced = slice(place, place + (world.shared == "tagged"))
        words[replaced], tags[replaced] = [random.choice(["ok", "oh", "taxi"])], ["eng&spa"]
    return tuple(words), tuple(tags)
