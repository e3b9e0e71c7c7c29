"""Run the listener contrast: do the same speakers use other words with other kinds of listener?

A *group* is one value of the attribute under study, such as `female`. docs/styles.md has the
method, and `sociolect.statistics.contrast` has the permutation test itself.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array

from sociolect.arrays import Floats, Ints, Mask, count_distinct_by_group
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.reading import stream_corpus
from sociolect.corpora.tables import column_name
from sociolect.corpora.values import is_quantity, read_numbers
from sociolect.corpora.words import strip_token
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.statistics import MIN_PEOPLE_FOR_FINDING, SIGNIFICANCE_LEVEL
from sociolect.statistics.contrast import (
    FixedEffects,
    PermutationTestResult,
    listener_permutation_test,
)
from sociolect.style.replies import Replies, sample_whole_units
from sociolect.style.settings import PairSettings

_MAX_DYADS = 100_000  # for one group of speakers; above it, speakers are sampled
_MIN_DYAD_SHARE = 0.05  # a word is a feature if this share of the dyads use it
# If dyads are so short that few words reach that share, this many of the most common words are
# features, provided that so many dyads use each.
_MIN_FEATURES = 100
_MIN_DYADS_PER_FEATURE = 20
_MIN_LISTENERS = 5  # in each of two groups
_REPLIES_PER_BATCH = 50_000
_MAX_CONTROL_LEVELS = 2000  # of all the controls together
_MAX_UNKNOWN_SHARE = 0.05  # of a control's values, before it gets a warning
_MAX_NON_NUMERIC_SHARE = 0.5  # of a control's values, for it to have a linear effect
_UNKNOWN_LEVEL = 0


class _Dyads(NamedTuple):
    """Word counts by dyad. A dyad is one speaker's replies to one listener in one conversation.

    Attributes:
        first_rows: Each dyad's first row in `Replies`, which gives its people and its controls.
        words: The words that are common enough to be features.
        counts: How often each dyad uses each of them, as (dyads, words).
        lengths: Each dyad's total number of words, features or not.
    """

    first_rows: Ints
    words: list[str]
    counts: csr_array
    lengths: Floats


class _Control(NamedTuple):
    """A categorical encoding of one control variable, such as topic, over the post-reply pairs.

    Attributes:
        values: The variable's distinct values. The first is the empty string, which means unknown.
        levels: Each pair's index into `values`, in the corpus's order.
    """

    values: list[str]
    levels: Ints


class ContrastWord(TypedDict):
    """One word's result in the permutation test of whether word use depends on the listener.

    Attributes:
        towards: The group of listeners to which the word is said most.
        rates: Its uses per thousand words to each group of listeners.
        others: That rate to all the listeners outside `towards`.
        z: Its correlation with `towards`, in standard deviations of the permutations.
        q: Its p-value, corrected for the false discovery rate.
        q_uncontrolled: The same without the controls.
    """

    word: str
    towards: str
    rates: dict[str, float]
    others: float
    z: float
    q: float
    q_uncontrolled: float


class ListenerContrast(TypedDict):
    """The result of testing whether one speaker group's word use depends on the kind of listener.

    It has the permutation test's p-values, its statistic as a ratio to chance, the sample sizes and
    each word's result. docs/styles.md defines the keys.
    """

    p: float | None
    p_uncontrolled: float | None
    p_one_direction: float | None
    ratio: float | None
    ratio_uncontrolled: float | None
    ratio_one_direction: float | None
    design: str
    speakers: int
    listeners: int
    conversations: int
    no_power: str | None
    words: list[ContrastWord]


def listener_contrasts(
    replies: Replies, controls: Sequence[Ints | Floats], permutations: int
) -> dict[str, ListenerContrast]:
    """Test whether word use depends on the listener's group, for each group of speakers.

    Return each permutation test's result, keyed by the speakers' group, such as `female`.

    Args:
        replies: The corpus's replies. Empty ones, and copies of conversations, are left out.
        controls: The variables to hold fixed, from `read_controls`.
        permutations: How often to permute the listeners' groups.
    """
    rows = replies.row_sources.without_duplicates(replies.rows())
    rows = rows[replies.word_count[rows] > 0]
    contrasts = {}
    for value, group in enumerate(replies.values):
        group_rows = rows[replies.speaker_value[rows] == value]
        contrasts[group] = _contrast_for_group(replies, group_rows, group, controls, permutations)
    return contrasts


def _contrast_for_group(
    replies: Replies, rows: Ints, group: str, controls: Sequence[Ints | Floats], permutations: int
) -> ListenerContrast:
    """Test by permutation whether one speaker group's word use depends on the kind of listener.

    `rows` are that group's replies. The test is run with the control variables, without them, and
    with only one speaker of each conversation.
    """
    random = replies.random("contrast", group)
    # Speakers can be compared with themselves if enough of them address more than one group.
    n_listener_groups = count_distinct_by_group(replies.speaker[rows], replies.listener_value[rows])
    comparable_speakers = np.flatnonzero(n_listener_groups > 1)
    half_of_speakers = max(_count_unique(replies.speaker[rows]) / 2, 1)
    is_within_speakers = len(comparable_speakers) >= min(MIN_PEOPLE_FOR_FINDING, half_of_speakers)
    if not is_within_speakers:
        rows = _keep_one_speaker_per_conversation(replies, rows, random)
        rows = _keep_one_listener_per_speaker(replies, rows, random)

    dyads = _count_words_by_dyad(replies, _sample_speakers(replies, rows, random))
    speaker = replies.speaker[dyads.first_rows]
    listener = replies.listener[dyads.first_rows]
    listener_value = replies.listener_value[dyads.first_rows]
    dyad_controls = [column[replies.cache_row[dyads.first_rows]] for column in controls]
    intercept = speaker if is_within_speakers else np.zeros_like(speaker)
    relative_frequencies = diags_array(1 / np.maximum(dyads.lengths, 1)) @ dyads.counts
    features = csc_array(relative_frequencies.sqrt())  # (dyads, words)

    def run_test(subset: Ints, held_fixed: Sequence[Ints | Floats]) -> PermutationTestResult | None:
        if not len(subset):
            return None
        effects = FixedEffects(intercept[subset], [column[subset] for column in held_fixed])
        return listener_permutation_test(
            features[subset],
            listener[subset],
            listener_value[subset],
            effects,
            permutations,
            replies.random("permutations", group),
        )

    all_dyads = np.arange(len(speaker))
    uncontrolled = run_test(all_dyads, held_fixed=())
    controlled = run_test(all_dyads, dyad_controls) if controls else uncontrolled
    one_speaker_rows = _keep_one_speaker_per_conversation(replies, dyads.first_rows, random)
    one_speaker_dyads = np.flatnonzero(np.isin(dyads.first_rows, one_speaker_rows))
    if len(one_speaker_dyads) < len(all_dyads):
        one_direction = run_test(one_speaker_dyads, dyad_controls)
    else:
        one_direction = controlled

    if is_within_speakers:
        is_compared = np.isin(speaker, comparable_speakers)
    else:
        is_compared = np.ones(len(speaker), bool)
    no_power = _reason_for_no_power(
        n_speakers=_count_unique(speaker[is_compared]),
        listeners_per_group=count_distinct_by_group(
            listener_value[is_compared], listener[is_compared], len(replies.values)
        ),
        controlled=controlled,
        uncontrolled=uncontrolled,
        permutations=permutations,
    )
    words = []
    if controlled and uncontrolled:
        words = _word_results(dyads, listener_value, replies.values, controlled, uncontrolled)
    return {
        "p": controlled.p if controlled else None,
        "p_uncontrolled": uncontrolled.p if uncontrolled else None,
        "p_one_direction": one_direction.p if one_direction else None,
        "ratio": _ratio_to_chance(controlled),
        "ratio_uncontrolled": _ratio_to_chance(uncontrolled),
        "ratio_one_direction": _ratio_to_chance(one_direction),
        "design": "within speakers" if is_within_speakers else "between speakers",
        "speakers": _count_unique(speaker),
        "listeners": _count_unique(listener),
        "conversations": _count_unique(replies.conversation[dyads.first_rows]),
        "no_power": no_power,
        "words": words,
    }


def _count_unique(numbers: Ints) -> int:
    return len(np.unique(numbers))


def _keep_one_speaker_per_conversation(
    replies: Replies, rows: Ints, random: np.random.Generator
) -> Ints:
    """Keep one random speaker's rows from each conversation, because partners share a topic."""
    return _keep_one_member_per_set(replies.conversation, replies.speaker, rows, random)


def _keep_one_listener_per_speaker(
    replies: Replies, rows: Ints, random: np.random.Generator
) -> Ints:
    """Keep only each speaker's replies (`rows`) to one randomly chosen listener.

    In a permutation test that shuffles listeners, each speaker then moves with one listener.
    """
    return _keep_one_member_per_set(replies.speaker, replies.listener, rows, random)


def _keep_one_member_per_set(
    set_id: Ints, member_id: Ints, rows: Ints, random: np.random.Generator
) -> Ints:
    """Keep the rows of one random member of each set, such as one speaker of each conversation.

    `set_id` and `member_id` give the set and the member of every row of the corpus. The result is a
    subset of `rows`.
    """
    shuffled = random.permutation(rows)
    chosen_member = np.zeros(set_id.max() + 1, member_id.dtype)
    chosen_member[set_id[shuffled]] = member_id[shuffled]  # a set's last row wins
    chosen_rows: Ints = rows[member_id[rows] == chosen_member[set_id[rows]]]
    return chosen_rows


def _number_dyads(replies: Replies, rows: Ints) -> tuple[Ints, Ints]:
    """Group replies (`rows`) into dyads, and return each dyad's first row and each row's dyad id.

    A dyad is one speaker's replies to one listener in one conversation.
    """
    # Two 32-bit numbers are packed into one key at a time.
    people_key = replies.speaker[rows].astype(np.int64) << 32 | replies.listener[rows]
    _, people_number = np.unique(people_key, return_inverse=True)
    dyad_key = people_number << 32 | replies.conversation[rows]
    _, first_index, dyad_of_row = np.unique(dyad_key, return_index=True, return_inverse=True)
    return rows[first_index], dyad_of_row


def _sample_speakers(replies: Replies, rows: Ints, random: np.random.Generator) -> Ints:
    """Subsample replies (`rows`) by whole speakers, at random, to about `_MAX_DYADS` dyads at most.

    A dyad is one speaker's replies to one listener in one conversation.
    """
    first_rows, dyad_of_row = _number_dyads(replies, rows)
    is_dyad_chosen = sample_whole_units(replies.speaker[first_rows], _MAX_DYADS, random)
    chosen_rows: Ints = rows[is_dyad_chosen[dyad_of_row]]
    return chosen_rows


def _count_words_by_dyad(replies: Replies, rows: Ints) -> _Dyads:
    """Group replies (`rows`) into dyads, and count each dyad's uses of the common words.

    A dyad is one speaker's replies to one listener in one conversation.
    """
    first_rows, dyad_of_row = _number_dyads(replies, rows)
    vocabulary, counts = _count_tokens(replies, rows, dyad_of_row, n_dyads=len(first_rows))

    keep_punctuation = replies.settings.punctuation
    if keep_punctuation is None:  # in speech it is the transcriber's; only writing has a digest
        keep_punctuation = len(rows) > 0 and replies.digest[rows[0]] != 0
    is_word = np.array([keep_punctuation or bool(strip_token(token)) for token in vocabulary], bool)

    dyads_per_word = (counts > 0).sum(axis=0) * is_word
    features = _choose_features(dyads_per_word, n_dyads=len(first_rows))
    return _Dyads(
        first_rows=first_rows,
        words=[vocabulary[column] for column in features.tolist()],
        counts=counts[:, features],
        lengths=counts @ is_word.astype(float),
    )


def _count_tokens(
    replies: Replies, rows: Ints, dyad_of_row: Ints, n_dyads: int
) -> tuple[list[str], csr_array]:
    """Return the distinct tokens of the replies in `rows`, and their counts as (dyads, tokens).

    A dyad is one speaker's replies to one listener in one conversation. `dyad_of_row` gives the
    dyad of each of `rows`.
    """
    column_of_token: dict[str, int] = {}
    batch_counts = []
    for start in range(0, len(rows), _REPLIES_PER_BATCH):
        batch = slice(start, start + _REPLIES_PER_BATCH)
        token_lists = [text.split() for text in replies.text(rows[batch])]
        columns = [
            column_of_token.setdefault(token, len(column_of_token))
            for tokens in token_lists
            for token in tokens
        ]
        dyads = np.repeat(dyad_of_row[batch], [len(tokens) for tokens in token_lists])
        shape = (n_dyads, len(column_of_token))
        batch_counts.append(csr_array((np.ones(len(dyads)), (dyads, columns)), shape))

    total = csr_array((n_dyads, len(column_of_token)))
    for counts in batch_counts:
        counts.resize(total.shape)  # the vocabulary has grown since the batch was counted
        total += counts
    return list(column_of_token), total


def _choose_features(dyads_per_word: Ints, n_dyads: int) -> Ints:
    """Return the indices of the words that are common enough to test for a listener effect.

    A word's frequency is the number of dyads that use it. A dyad is one speaker's replies to one
    listener in one conversation.
    """
    most_common = np.sort(dyads_per_word)[::-1][:_MIN_FEATURES]
    threshold_by_rank = max(most_common.min(initial=n_dyads), _MIN_DYADS_PER_FEATURE)
    threshold_by_share = _MIN_DYAD_SHARE * n_dyads
    threshold = max(min(threshold_by_share, threshold_by_rank), 1)
    return np.flatnonzero(dyads_per_word >= threshold)


def _ratio_to_chance(test: PermutationTestResult | None) -> float | None:
    """Return a test's statistic divided by its mean over the permutations, if that is defined."""
    if test is None or not test.null_mean:
        return None
    return test.statistic / test.null_mean


def _reason_for_no_power(
    n_speakers: int,
    listeners_per_group: Ints,
    controlled: PermutationTestResult | None,
    uncontrolled: PermutationTestResult | None,
    permutations: int,
) -> str | None:
    """Say why the permutation test for a listener effect has almost no power, or return None.

    `controlled` and `uncontrolled` are its results with and without the control variables.
    """
    in_second_largest_group = int(np.sort(listeners_per_group)[-2])
    if in_second_largest_group < _MIN_LISTENERS:
        listeners = format_count(in_second_largest_group, "listener")
        return f"it can compare only {listeners} of one kind, and needs {_MIN_LISTENERS}"
    if n_speakers < MIN_PEOPLE_FOR_FINDING:
        speakers = format_count(n_speakers, "speaker")
        return f"it can compare only {speakers}, and needs {MIN_PEOPLE_FOR_FINDING}"
    if not controlled:
        return "the controls leave nothing to compare" if uncontrolled else "no common word varies"
    # The smallest possible p must stay significant after Holm's correction for the groups.
    if (1 + permutations) * SIGNIFICANCE_LEVEL < len(listeners_per_group):
        return f"{permutations} permutations are too few"
    return None


def _word_results(
    dyads: _Dyads,
    listener_value: Ints,
    groups: Sequence[str],
    controlled: PermutationTestResult,
    uncontrolled: PermutationTestResult,
) -> list[ContrastWord]:
    """Return each word's result in the test for a listener effect, from the highest z-score down.

    A result has the group of listeners that the word is associated with, its rate to each group,
    and its q-values with and without the control variables. `dyads` has the word counts of each
    speaker-listener pair, and `listener_value` has each pair's listener as an index into `groups`.
    """

    def rate_per_thousand(is_counted: Mask) -> Floats:
        uses: Floats = dyads.counts.T @ is_counted
        return 1000 * uses / max(float(dyads.lengths[is_counted].sum()), 1)

    values = np.unique(listener_value).tolist()
    rates_to_group = {value: rate_per_thousand(listener_value == value) for value in values}
    rates_to_others = {value: rate_per_thousand(listener_value != value) for value in values}
    results: list[ContrastWord] = []
    for column in np.argsort(-controlled.z, kind="stable").tolist():
        towards = int(controlled.favoured_level[column])
        results.append(
            {
                "word": dyads.words[column],
                "towards": groups[towards],
                "rates": {groups[value]: float(rates_to_group[value][column]) for value in values},
                "others": float(rates_to_others[towards][column]),
                "z": float(controlled.z[column]),
                "q": float(controlled.q[column]),
                "q_uncontrolled": float(uncontrolled.q[column]),
            }
        )
    return results


def read_controls(
    settings: PairSettings, control_names: Sequence[str]
) -> tuple[list[Ints | Floats], list[str]]:
    """Read the variables to hold fixed when testing for a listener effect, such as topic.

    Return their columns for `FixedEffects`, and any warnings. A column has an entry for each
    post-reply pair, in the corpus's order.

    Raises:
        SociolectError: If a control doesn't exist, is the attribute under study, or has too many
            values.
    """
    names = list(dict.fromkeys(_normalise_control_name(name) for name in control_names))
    if not names:
        return [], []
    if settings.attribute in [name.removeprefix("listener_") for name in names]:
        raise SociolectError(
            f'controls: "{settings.attribute}" is what the contrast tests. Remove it.'
        )

    columns: list[Ints | Floats] = []
    warnings = []
    n_levels = 0
    for name, control in _read_control_values(settings, names).items():
        unknown_share = float((control.levels == _UNKNOWN_LEVEL).mean())
        if unknown_share > _MAX_UNKNOWN_SHARE:
            warnings.append(
                f'The control "{name}" is unknown for {unknown_share:.0%} of the replies, so it is '
                "held fixed only in part."
            )
        columns += _control_columns(name, control, unknown_share)
        n_levels += len(np.unique(columns[-1]))
        if n_levels > _MAX_CONTROL_LEVELS:
            raise SociolectError(
                f'controls: with "{name}", they have {n_levels:,} values, and the most is '
                f"{_MAX_CONTROL_LEVELS:,}. Group its values."
            )
    return columns, warnings


def _control_columns(name: str, control: _Control, unknown_share: float) -> list[Ints | Floats]:
    """Encode a control variable as columns for `FixedEffects`, of which the last is categorical.

    A numeric control gets a linear effect, and a separate effect for each value that is not a
    number, unknown included. Any other control gets an effect for each value. `unknown_share` is
    the fraction of replies for which the value is unknown.
    """
    numbers = read_numbers(name, control.values) if is_quantity(name, control.values) else {}
    quantity = np.array([numbers.get(value, np.nan) for value in control.values])[control.levels]
    is_missing = np.isnan(quantity)
    if not numbers or is_missing.mean() - unknown_share >= _MAX_NON_NUMERIC_SHARE:
        return [control.levels]
    imputed = np.nan_to_num(quantity, nan=float(np.nanmean(quantity)))
    return [imputed, np.where(is_missing, control.levels, -1)]


def _normalise_control_name(name: str) -> str:
    """Spell a control's name as attributes are spelt: `listener.Sex` becomes `listener_gender`."""
    name = column_name(name.replace(".", "_"))
    return {"sex": "gender", "listener_sex": "listener_gender"}.get(name, name)


def _read_control_values(settings: PairSettings, names: Sequence[str]) -> dict[str, _Control]:
    """Read the corpus, and collect each named control variable's value for each post-reply pair."""
    level_of_value = {name: {"": _UNKNOWN_LEVEL} for name in names}
    pair_levels: dict[str, list[int]] = {name: [] for name in names}
    available_names: set[str] = set()
    for conversation in stream_corpus(settings.corpus, settings.speakers, settings.afresh()):
        for pair in post_reply_pairs(conversation, settings.attribute, settings.turns, Counter()):
            available_names.update(conversation.attributes, pair.listener.attributes)
            for name in names:
                value = _control_value(name, conversation, pair.listener).casefold()
                levels = level_of_value[name]
                pair_levels[name].append(levels.setdefault(value, len(levels)))

    for name in names:
        if len(level_of_value[name]) == 1:  # it is unknown everywhere
            raise SociolectError(
                f'controls: no conversation or listener has "{name}". They have: '
                f"{format_list(sorted(available_names), 20)}. A table in data.conversations adds "
                "more."
            )
    return {
        name: _Control(list(level_of_value[name]), np.array(pair_levels[name])) for name in names
    }


def _control_value(name: str, conversation: Conversation, listener: Speaker) -> str:
    """Return a control variable's value: the conversation's, or else the listener's, or else ""."""
    return (
        conversation.attributes.get(name)
        or listener.attributes.get(name)
        or listener.attributes.get(name.removeprefix("listener_"), "")
    )
