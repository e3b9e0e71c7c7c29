"""The history features in words: each belongs to one fact, and each fact to one family."""

from collections.abc import Callable, Sequence
from math import exp, expm1
from typing import NamedTuple

from sociolect.codeswitch.data.history import LONG_AGO, NAMES, Features
from sociolect.errors import counted

_COLUMNS = {name: column for column, name in enumerate(NAMES)}
_MUCH = 2.2  # log odds of nine to one


class Scene(NamedTuple):
    """A boundary's history features, with what it takes to put them into words.

    Attributes:
        words: The utterance so far.
        languages: The model's pair.
    """

    features: Features
    speaker: str
    partner: str
    words: Sequence[str]
    languages: Sequence[str]

    def value(self, name: str) -> float:
        """One feature."""
        return float(self.features[_COLUMNS[name]])

    def number(self, name: str) -> int:
        """A count, which the features hold as a logarithm."""
        return round(expm1(self.value(name)))

    def share(self, name: str) -> str:
        """A share, which the features hold as log odds."""
        share = 1 / (1 + exp(-self.value(name)))
        return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"

    @property
    def here(self) -> str:
        """The language that the talk seems to be in."""
        return self.languages[int(self.value("language"))]

    @property
    def there(self) -> str:
        """The other language."""
        return self.languages[1 - int(self.value("language"))]

    def quoted(self, words: int) -> str:
        """The last few words, in quotation marks."""
        return f"“{' '.join(self.words[-words:])}”"


class Fact(NamedTuple):
    """Features that say one thing, over several spans or in several ways.

    Attributes:
        features: Their names, without the spans.
        words: Gives the sentence for a boundary. It quotes the plainest of the features.
    """

    name: str
    family: str
    features: tuple[str, ...]
    words: Callable[[Scene], str]

    def columns(self, width: int = len(NAMES)) -> list[int]:
        """The fact's columns among the first `width`, which are those that a model reads."""
        names = NAMES[:width]
        return [n for n, name in enumerate(names) if name.partition("/")[0] in self.features]


def _word(scene: Scene) -> str:
    word, leaning = scene.quoted(1), scene.value("word's leaning")
    if scene.value("word is unclear") > 0:
        return f"{word} looks like a name, or a word that the languages share"
    if abs(leaning) < _MUCH:
        return f"{word} could be {scene.here} or {scene.there}"
    return f"{word} looks like {scene.here if leaning > 0 else scene.there}"


def _mixing(scene: Scene) -> str:
    if switches := int(scene.value("utterance's switches")):
        return f"This utterance has switched {_times(switches)}" + (
            " or more" if switches == 3 else ""
        )
    return f"This utterance has not switched, and its words look like {scene.here}"


def _run(scene: Scene) -> str:
    if scene.value("just switched"):
        return f"{scene.quoted(1)} has just switched to {scene.here}"
    return f"The talk has been in {scene.here} for {_words(scene, RUN)}"


def _other_language(scene: Scene) -> str:
    if (since := scene.number(SINCE)) >= scene.number("words heard") and since < LONG_AGO:
        return f"{scene.speaker} has not used {scene.there} yet"
    if since == LONG_AGO:
        return f"{scene.speaker} has not used {scene.there} in the last {LONG_AGO:,} words"
    return f"{scene.speaker} last used {scene.there} {_words(scene, SINCE)} ago"


def _last_endings(scene: Scene) -> str:
    endings = [scene.value(f"ending/{back}") for back in range(1, 5)]
    if not (known := sum(ending != 0 for ending in endings)):
        return "No utterance has ended yet"
    return f"Of the last {counted(known, 'utterance')}, {endings.count(1)} ended in {scene.there}"


def _partners_share(scene: Scene) -> str:
    if not scene.partner:
        return "Nobody else has spoken yet"
    share = scene.share("partner's words/50")
    return f"About {share} of the recent words of {scene.partner} were in {scene.there}"


def _echo(scene: Scene) -> str:
    if words := int(scene.value("echo")):
        return f"{scene.quoted(words)} repeats what {scene.partner} said last"
    if scene.value("repetition"):
        return f"{scene.speaker} has said {scene.quoted(1)} twice in a row"
    return f"{scene.quoted(1)} repeats nothing that was just said"


def _earlier_uses(scene: Scene) -> str:
    if not (uses := scene.number("said before/1")):
        return f"{scene.quoted(1)} is new to this conversation"
    switches = round(scene.value("led before/1") * (uses + 1))
    followed = f"followed {_times(switches)}" if switches else "never followed"
    return f"{scene.quoted(1)} has come up {_times(uses)} before, and a switch {followed}"


def _after(scene: Scene, what: str, outcome: str) -> str:
    """Quote the longest run that the training talk has. Longer ones only repeat its rate."""
    counted_words = next((size for size in (3, 2, 1) if scene.number(f"seen/{size}")), 0)
    run = scene.quoted(counted_words) if counted_words else "a word"
    return f"By the training talk, {what} {run} {scene.share(f'{outcome}/3')} of the time"


def _words(scene: Scene, name: str) -> str:
    return counted(scene.number(name), "word") + (
        " or more" if scene.number(name) == LONG_AGO else ""
    )


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _switches(scene: Scene, who: str, name: str, words: str) -> str:
    count = scene.number(name)
    return f"{who} has {f'switched {_times(count)}' if count else 'not switched'} in {words}"


RUN, SINCE, LENGTH = "run's words", "since the speaker's other language", "utterance's words"
WORD, OUTLOOK, UTTERANCE = "the last word", "what follows such words", "the utterance so far"
RECENT, SHARES, HABITS, TURNS = "recent switches", "language shares", "habits", "turn-taking"
FAMILIES = {
    WORD: "the language that the last word seems to have, its form and its frequency",
    OUTLOOK: "how often the last words ended an utterance, or came before a switch",
    UTTERANCE: "its length, and whether it has mixed the languages",
    RECENT: "how many there have just been, and how long ago",
    SHARES: "how much the speaker, the partner and everyone use the other language",
    HABITS: "how often these people switch, inside utterances and between them",
    TURNS: "who has just spoken, for how long, and whether the speaker echoes them",
}
FACTS = (
    Fact("language", WORD, ("language",), lambda s: f"The talk seems to be in {s.here}"),
    Fact(
        "word",
        WORD,
        (
            *("certainty", "word's leaning", "word is unclear", "frequency here"),
            *("frequency there", "commoner here", "letters", "capital", "compound"),
        ),
        _word,
    ),
    Fact(
        "familiarity",
        OUTLOOK,
        ("seen",),
        lambda s: (
            f"The training talk has {s.quoted(1)} "
            + (_times(s.number("seen/1")) if s.number("seen/1") else "once at most")
        ),
    ),
    Fact(
        "ending",
        OUTLOOK,
        ("then an end", "then a turn"),
        lambda s: _after(s, "an utterance ends after", "then an end"),
    ),
    Fact(
        "switch inside",
        OUTLOOK,
        ("then inner",),
        lambda s: _after(s, "the same utterance switches after", "then inner"),
    ),
    Fact(
        "switch after",
        OUTLOOK,
        ("then outer",),
        lambda s: _after(s, "a new utterance in the other language follows", "then outer"),
    ),
    Fact(
        "earlier uses",
        OUTLOOK,
        ("since this word", "said before", "ended before", "led before"),
        _earlier_uses,
    ),
    Fact(
        "mixing",
        UTTERANCE,
        (
            *("utterance has both", "utterance has this", "utterance's switches", "odd switches"),
            *("word before's frequency", "word before commoner here", "least at home"),
            *("most at home", "mean at home", "words from there"),
        ),
        _mixing,
    ),
    Fact(
        "length",
        UTTERANCE,
        (LENGTH, "clear words", "unclear words"),
        lambda s: f"This utterance has {counted(len(s.words), 'word')} so far",
    ),
    Fact(
        "run",
        RECENT,
        ("just switched", "opened with a switch", RUN, "run's utterances", "last run's words"),
        _run,
    ),
    Fact("other language", RECENT, (SINCE,), _other_language),
    Fact(
        "everyone's switches",
        RECENT,
        ("switches",),
        lambda s: _switches(s, "The talk", "switches/30", "its last 30 words"),
    ),
    Fact(
        "speaker's switches",
        RECENT,
        ("speaker's switches",),
        lambda s: _switches(s, s.speaker, "speaker's switches/20", "their last 20 words"),
    ),
    Fact(
        "everyone's share",
        SHARES,
        ("everyone's words", "everyone's utterances"),
        lambda s: "About {} of everyone's recent words were in {}".format(
            s.share("everyone's words/100"), s.there
        ),
    ),
    Fact(
        "speaker's share",
        SHARES,
        ("speaker's words", "speaker's utterances", "speaker's ending"),
        lambda s: "About {} of the recent words of {} were in {}".format(
            s.share("speaker's words/50"), s.speaker, s.there
        ),
    ),
    Fact(
        "partner's share",
        SHARES,
        ("partner's words", "partner's utterances", "partner's ending"),
        _partners_share,
    ),
    Fact("last utterances", SHARES, ("ending",), _last_endings),
    Fact(
        "habit between utterances",
        HABITS,
        ("outer switches", "outer switches from here", "outer switches by the speaker"),
        lambda s: (
            f"So far, about {s.share('outer switches from here/all')} of the utterances "
            f"after {s.here} began in {s.there}"
        ),
    ),
    Fact(
        "habit inside utterances",
        HABITS,
        (
            "inner switches",
            "inner switches from here",
            "inner switches by the speaker",
            "mixing rate",
        ),
        lambda s: (
            f"So far, about {s.share('mixing rate/all')} of the utterances of {s.speaker} "
            "were mixed"
        ),
    ),
    Fact(
        "turn",
        TURNS,
        (
            *("last utterance's words", "turn's utterances", "partner's length"),
            *("recent speakers", "speaker's recent utterances", "spoke before last"),
        ),
        lambda s: "This is utterance {} of the turn of {}".format(
            1 + s.number("turn's utterances"), s.speaker
        ),
    ),
    Fact(
        "yielding",
        TURNS,
        ("yielding rate", "ending rate"),
        lambda s: (
            f"Someone else speaks after about {s.share('yielding rate/50')} of the "
            f"utterances of {s.speaker}"
        ),
    ),
    Fact("echo", TURNS, ("echo", "echoes the end", "share echoed", "repetition"), _echo),
    Fact(
        "progress",
        TURNS,
        ("words heard",),
        lambda s: f"The conversation has had {_words(s, 'words heard')}",
    ),
)


def family_columns(width: int) -> dict[str, list[int]]:
    """Each family's columns, among the first `width`."""
    return {
        family: [n for fact in FACTS if fact.family == family for n in fact.columns(width)]
        for family in FAMILIES
    }
