"""Describe the history features in sentences, for explanations.

Each feature belongs to one *fact*, which an explanation removes whole and states in one sentence.
Each fact belongs to one *family*.
"""

from collections.abc import Callable, Sequence
from math import exp, expm1
from typing import NamedTuple

from sociolect.codeswitch.data.history import HISTORY_FEATURE_NAMES, MAX_HISTORY_COUNT, Features
from sociolect.errors import format_count

_COLUMN_OF_FEATURE = {name: column for column, name in enumerate(HISTORY_FEATURE_NAMES)}
_CONFIDENT_LOG_ODDS = 2.2  # nine to one
_MIN_WHOLE_PERCENTAGE = 0.095  # a smaller share is written with a decimal
_MAX_UTTERANCE_SWITCHES = 3  # the history stops counting an utterance's switches here
_N_LAST_ENDINGS = 4  # the history has the language that so many utterances ended in
_LONGEST_NGRAM = 3  # in words, of those that the training data has counts of

_RUN_LENGTH = "run's words"
_SINCE_OTHER_LANGUAGE = "since the speaker's other language"
_CONVERSATION_LENGTH = "words heard"

# The families' names are stored in `families.json`.
_LAST_WORD = "the last word"
_WHAT_FOLLOWS = "what follows such words"
_UTTERANCE = "the utterance so far"
_RECENT_SWITCHES = "recent switches"
_LANGUAGE_SHARES = "language shares"
_HABITS = "habits"
_TURN_TAKING = "turn-taking"

FAMILIES = {
    _LAST_WORD: "the language that the last word seems to have, its form and its frequency",
    _WHAT_FOLLOWS: "how often the last words ended an utterance, or came before a switch",
    _UTTERANCE: "its length, and whether it has mixed the languages",
    _RECENT_SWITCHES: "how many there have just been, and how long ago",
    _LANGUAGE_SHARES: "how much the speaker, the partner and everyone use the other language",
    _HABITS: "how often these people switch, inside utterances and between them",
    _TURN_TAKING: "who has just spoken, for how long, and whether the speaker echoes them",
}
"""Maps each family's name to a description of its features."""


class BoundaryHistory(NamedTuple):
    """Hold a boundary's history features, with the names and words needed to describe them.

    The history features are numbers that describe the conversation so far, such as recent switch
    rates.

    Attributes:
        partner: Who spoke before the speaker; empty if nobody has.
        words: The utterance so far.
        languages: The model's two languages.
    """

    features: Features
    speaker: str
    partner: str
    words: Sequence[str]
    languages: Sequence[str]

    def value(self, feature: str) -> float:
        """Return the value of a feature, by its name."""
        return float(self.features[_COLUMN_OF_FEATURE[feature]])

    def as_count(self, feature: str) -> int:
        """Return the count that a feature holds as log(1 + count)."""
        return round(expm1(self.value(feature)))

    def as_percentage(self, feature: str) -> str:
        """Return the named feature, which is in log odds, as a percentage such as "25%"."""
        share = 1 / (1 + exp(-self.value(feature)))
        return f"{share:.1%}" if share < _MIN_WHOLE_PERCENTAGE else f"{share:.0%}"

    @property
    def current_language(self) -> str:
        """Return the language that the conversation seems to be in."""
        return self.languages[int(self.value("language"))]

    @property
    def other_language(self) -> str:
        """Return the language that a switch would lead into."""
        return self.languages[1 - int(self.value("language"))]

    def quote_last(self, n_words: int) -> str:
        """Return the utterance's last few words, in quotation marks."""
        return f"“{' '.join(self.words[-n_words:])}”"


class Fact(NamedTuple):
    """A fact is a set of conversation-history features that an explanation removes together.

    They measure one thing, such as the speaker's recent switches, at several timescales or in
    several ways.

    Attributes:
        features: Their names, without the timescale that follows a slash.
        describe: Returns the fact's sentence at a boundary, which states its simplest feature.
    """

    name: str
    family: str
    features: tuple[str, ...]
    describe: Callable[[BoundaryHistory], str]

    def columns(self, n_features: int = len(HISTORY_FEATURE_NAMES)) -> list[int]:
        """Return the indices of this fact's features in the conversation-history feature matrix.

        A fact is a set of features that measure one thing, such as the speaker's recent switches.
        Only the matrix's first `n_features` columns are searched.
        """
        columns = []
        for column, name in enumerate(HISTORY_FEATURE_NAMES[:n_features]):
            name_without_span, _, _ = name.partition("/")
            if name_without_span in self.features:
                columns.append(column)
        return columns


def family_columns(n_features: int) -> dict[str, list[int]]:
    """Map each family of features to its column indices, among the first `n_features` columns.

    A family is a group of related features of the conversation so far, such as recent switches or
    turn-taking.
    """
    columns: dict[str, list[int]] = {family: [] for family in FAMILIES}
    for fact in FACTS:
        columns[fact.family] += fact.columns(n_features)
    return columns


def _format_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _format_word_count(history: BoundaryHistory, feature: str) -> str:
    """Format a word-count feature, as "12 words", adding "or more" if it has reached its cap."""
    n_words = history.as_count(feature)
    text = format_count(n_words, "word")
    return f"{text} or more" if n_words == MAX_HISTORY_COUNT else text


def _format_switch_count(history: BoundaryHistory, feature: str) -> str:
    """Write a feature's number of switches, as "switched twice" or "not switched"."""
    n_switches = history.as_count(feature)
    return f"switched {_format_times(n_switches)}" if n_switches else "not switched"


def _describe_language(history: BoundaryHistory) -> str:
    return f"The conversation seems to be in {history.current_language}"


def _describe_last_word(history: BoundaryHistory) -> str:
    """Return a sentence on which language the last word spoken looks like, if either."""
    word = history.quote_last(1)
    if history.value("word is unclear") > 0:
        return f"{word} looks like a name, or a word that the languages share"
    log_odds = history.value("word's leaning")  # of the current language
    if abs(log_odds) < _CONFIDENT_LOG_ODDS:
        return f"{word} could be {history.current_language} or {history.other_language}"
    language = history.current_language if log_odds > 0 else history.other_language
    return f"{word} looks like {language}"


def _describe_training_frequency(history: BoundaryHistory) -> str:
    """Return a sentence on how often the word before the boundary occurs in the training data."""
    count = history.as_count("seen/1")
    times = _format_times(count) if count else "once at most"
    return f"The training data has {history.quote_last(1)} {times}"


def _describe_training_rate(history: BoundaryHistory, event: str, feature: str) -> str:
    """Say how often an event follows the last words in the training data.

    It quotes the longest n-gram seen in training, since an unseen one backs off to that rate.
    `event` is the event's wording, such as "an utterance ends after", and `feature` names the
    feature that holds its rate.
    """
    ngram = "a word"
    for n_words in range(_LONGEST_NGRAM, 0, -1):
        if history.as_count(f"seen/{n_words}"):
            ngram = history.quote_last(n_words)
            break
    rate = history.as_percentage(f"{feature}/{_LONGEST_NGRAM}")
    return f"In the training data, {event} {ngram} {rate} of the time"


def _describe_ending_rate(history: BoundaryHistory) -> str:
    return _describe_training_rate(history, "an utterance ends after", "then an end")


def _describe_switch_rate_inside(history: BoundaryHistory) -> str:
    return _describe_training_rate(history, "the same utterance switches after", "then inner")


def _describe_switch_rate_between(history: BoundaryHistory) -> str:
    event = "a new utterance in the other language follows"
    return _describe_training_rate(history, event, "then outer")


def _describe_earlier_uses(history: BoundaryHistory) -> str:
    """Return a sentence on the last word's earlier uses in this conversation.

    It says how often the word has come up, and how often a switch has followed it.
    """
    word = history.quote_last(1)
    n_uses = history.as_count("said before/1")
    if not n_uses:
        return f"{word} is new to this conversation"
    n_switches = round(
        history.value("led before/1") * (n_uses + 1)
    )  # the feature is a smoothed rate
    followed = f"followed {_format_times(n_switches)}" if n_switches else "never followed"
    return f"{word} has come up {_format_times(n_uses)} before, and a switch {followed}"


def _describe_mixing(history: BoundaryHistory) -> str:
    """Return a sentence on how many times the current utterance has switched language."""
    n_switches = int(history.value("utterance's switches"))
    if not n_switches:
        return (
            f"This utterance has not switched, and its words look like {history.current_language}"
        )
    sentence = f"This utterance has switched {_format_times(n_switches)}"
    return f"{sentence} or more" if n_switches == _MAX_UTTERANCE_SWITCHES else sentence


def _describe_utterance_length(history: BoundaryHistory) -> str:
    return f"This utterance has {format_count(len(history.words), 'word')} so far"


def _describe_language_run(history: BoundaryHistory) -> str:
    """Say how long the conversation has stayed in its current language."""
    if history.value("just switched"):
        return f"{history.quote_last(1)} has just switched to {history.current_language}"
    length = _format_word_count(history, _RUN_LENGTH)
    return f"The conversation has been in {history.current_language} for {length}"


def _describe_last_use_of_other_language(history: BoundaryHistory) -> str:
    """Return a sentence on when the speaker last used the language not now being spoken."""
    n_words_since = history.as_count(_SINCE_OTHER_LANGUAGE)
    has_not_used = f"{history.speaker} has not used {history.other_language}"
    if n_words_since == MAX_HISTORY_COUNT:
        return f"{has_not_used} in the last {MAX_HISTORY_COUNT:,} words"
    if n_words_since >= history.as_count(_CONVERSATION_LENGTH):
        return f"{has_not_used} yet"
    distance = _format_word_count(history, _SINCE_OTHER_LANGUAGE)
    return f"{history.speaker} last used {history.other_language} {distance} ago"


def _describe_everyones_switches(history: BoundaryHistory) -> str:
    switched = _format_switch_count(history, "switches/30")
    return f"The conversation has {switched} in its last 30 words"


def _describe_speakers_switches(history: BoundaryHistory) -> str:
    switched = _format_switch_count(history, "speaker's switches/20")
    return f"{history.speaker} has {switched} in their last 20 words"


def _describe_everyones_share(history: BoundaryHistory) -> str:
    share = history.as_percentage("everyone's words/100")
    return f"About {share} of everyone's recent words were in {history.other_language}"


def _describe_speakers_share(history: BoundaryHistory) -> str:
    share = history.as_percentage("speaker's words/50")
    return (
        f"About {share} of the recent words of {history.speaker} were in {history.other_language}"
    )


def _describe_partners_share(history: BoundaryHistory) -> str:
    if not history.partner:
        return "Nobody else has spoken yet"
    share = history.as_percentage("partner's words/50")
    return (
        f"About {share} of the recent words of {history.partner} were in {history.other_language}"
    )


def _describe_last_endings(history: BoundaryHistory) -> str:
    """Return a sentence on how many recent utterances ended in the language not now in use."""
    # An ending is 1 for the other language, and 0 if there has been no such utterance.
    endings = [history.value(f"ending/{back}") for back in range(1, _N_LAST_ENDINGS + 1)]
    n_utterances = sum(ending != 0 for ending in endings)
    if not n_utterances:
        return "No utterance has ended yet"
    utterances = format_count(n_utterances, "utterance")
    return f"Of the last {utterances}, {endings.count(1)} ended in {history.other_language}"


def _describe_habit_between_utterances(history: BoundaryHistory) -> str:
    share = history.as_percentage("outer switches from here/all")
    return (
        f"So far, about {share} of the utterances after {history.current_language} began in "
        f"{history.other_language}"
    )


def _describe_habit_inside_utterances(history: BoundaryHistory) -> str:
    share = history.as_percentage("mixing rate/all")
    return f"So far, about {share} of the utterances of {history.speaker} were mixed"


def _describe_turn(history: BoundaryHistory) -> str:
    utterance_in_turn = 1 + history.as_count("turn's utterances")
    return f"This is utterance {utterance_in_turn} of the turn of {history.speaker}"


def _describe_yielding(history: BoundaryHistory) -> str:
    share = history.as_percentage("yielding rate/50")
    return f"Someone else speaks after about {share} of the utterances of {history.speaker}"


def _describe_repetition(history: BoundaryHistory) -> str:
    """Return a sentence on whether the last words repeat the previous speaker's.

    It may instead say that the speaker has repeated their own previous word.
    """
    n_echoed_words = int(history.value("echo"))
    if n_echoed_words:
        return f"{history.quote_last(n_echoed_words)} repeats what {history.partner} said last"
    if history.value("repetition"):
        return f"{history.speaker} has said {history.quote_last(1)} twice in a row"
    return f"{history.quote_last(1)} repeats nothing that was just said"


def _describe_conversation_length(history: BoundaryHistory) -> str:
    return f"The conversation has had {_format_word_count(history, _CONVERSATION_LENGTH)}"


FACTS = (
    Fact("language", _LAST_WORD, ("language",), _describe_language),
    Fact(
        "word",
        _LAST_WORD,
        (
            "certainty",
            "word's leaning",
            "word is unclear",
            "frequency here",
            "frequency there",
            "commoner here",
            "letters",
            "capital",
            "compound",
        ),
        _describe_last_word,
    ),
    Fact("familiarity", _WHAT_FOLLOWS, ("seen",), _describe_training_frequency),
    Fact("ending", _WHAT_FOLLOWS, ("then an end", "then a turn"), _describe_ending_rate),
    Fact("switch inside", _WHAT_FOLLOWS, ("then inner",), _describe_switch_rate_inside),
    Fact("switch after", _WHAT_FOLLOWS, ("then outer",), _describe_switch_rate_between),
    Fact(
        "earlier uses",
        _WHAT_FOLLOWS,
        ("since this word", "said before", "ended before", "led before"),
        _describe_earlier_uses,
    ),
    Fact(
        "mixing",
        _UTTERANCE,
        (
            "utterance has both",
            "utterance has this",
            "utterance's switches",
            "odd switches",
            "word before's frequency",
            "word before commoner here",
            "least at home",
            "most at home",
            "mean at home",
            "words from there",
        ),
        _describe_mixing,
    ),
    Fact(
        "length",
        _UTTERANCE,
        ("utterance's words", "clear words", "unclear words"),
        _describe_utterance_length,
    ),
    Fact(
        "run",
        _RECENT_SWITCHES,
        (
            "just switched",
            "opened with a switch",
            _RUN_LENGTH,
            "run's utterances",
            "last run's words",
        ),
        _describe_language_run,
    ),
    Fact(
        "other language",
        _RECENT_SWITCHES,
        (_SINCE_OTHER_LANGUAGE,),
        _describe_last_use_of_other_language,
    ),
    Fact("everyone's switches", _RECENT_SWITCHES, ("switches",), _describe_everyones_switches),
    Fact(
        "speaker's switches", _RECENT_SWITCHES, ("speaker's switches",), _describe_speakers_switches
    ),
    Fact(
        "everyone's share",
        _LANGUAGE_SHARES,
        ("everyone's words", "everyone's utterances"),
        _describe_everyones_share,
    ),
    Fact(
        "speaker's share",
        _LANGUAGE_SHARES,
        ("speaker's words", "speaker's utterances", "speaker's ending"),
        _describe_speakers_share,
    ),
    Fact(
        "partner's share",
        _LANGUAGE_SHARES,
        ("partner's words", "partner's utterances", "partner's ending"),
        _describe_partners_share,
    ),
    Fact("last utterances", _LANGUAGE_SHARES, ("ending",), _describe_last_endings),
    Fact(
        "habit between utterances",
        _HABITS,
        ("outer switches", "outer switches from here", "outer switches by the speaker"),
        _describe_habit_between_utterances,
    ),
    Fact(
        "habit inside utterances",
        _HABITS,
        (
            "inner switches",
            "inner switches from here",
            "inner switches by the speaker",
            "mixing rate",
        ),
        _describe_habit_inside_utterances,
    ),
    Fact(
        "turn",
        _TURN_TAKING,
        (
            "last utterance's words",
            "turn's utterances",
            "partner's length",
            "recent speakers",
            "speaker's recent utterances",
            "spoke before last",
        ),
        _describe_turn,
    ),
    Fact("yielding", _TURN_TAKING, ("yielding rate", "ending rate"), _describe_yielding),
    Fact(
        "echo",
        _TURN_TAKING,
        ("echo", "echoes the end", "share echoed", "repetition"),
        _describe_repetition,
    ),
    Fact("progress", _TURN_TAKING, (_CONVERSATION_LENGTH,), _describe_conversation_length),
)
