"""Load a corpus's replies, with each one's speaker, listener and part of the split.

A *pair* is a post and another person's reply to it. A *unit* is what the split keeps in one part:
a conversation, or a speaker.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.arrays import Ints, Mask, count_distinct_by_group
from sociolect.corpora.files import PARTS
from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.corpora.values import group_values, is_quantity, read_numbers
from sociolect.errors import SociolectError, format_count, format_list, format_tally
from sociolect.results.evidence import DataDescription, RowSources, overlap_warning
from sociolect.splits.assignment import assign_groups
from sociolect.splits.groups import MAX_GROUP_SHARE, MIN_GROUPS
from sociolect.style.cache import cached_pairs, fingerprint
from sociolect.style.ordering import in_file_order, in_sorted_order
from sociolect.style.pair_files import pair_digest
from sociolect.style.settings import PairSettings

log = logging.getLogger(__name__)

TRAIN, VAL, TEST = range(3)  # indices into `PARTS`
SKIPPED = -1  # the part of a pair that isn't used
_SEVENTY_TEN_TWENTY = (TRAIN, TEST, TRAIN, TRAIN, VAL, TRAIN, TEST, TRAIN, TRAIN, TRAIN)


class SplitRules(NamedTuple):
    """The rules for ordering and grouping replies, and splitting them into train, val and test.

    A training run or a saved style analysis stores the rules that it was made with, so that its
    split stays the same.

    Attributes:
        in_file_order: Whether the conversations stay in the files' order, and aren't sorted.
        copies_together: Whether a conversation and its duplicates count as one.
        min_people: A value of the attribute that fewer people have is dropped.
        cut_into_ranges: Whether to cut the attribute's numbers into ranges, even if they are codes.
    """

    in_file_order: bool = False
    copies_together: bool = True
    min_people: int = MIN_PEOPLE_PER_VALUE
    cut_into_ranges: bool = False


class StoredSplit(NamedTuple):
    """The train/validation/test split that a model was trained with, as its checkpoint stores it.

    Attributes:
        fingerprint: The hash of the corpus's files and reading settings when the split was made.
        table: Two columns: the name of each conversation or speaker, and its split (`part`).
    """

    fingerprint: str
    table: pa.Table


_DEFAULT_RULES = SplitRules()


def assign_splits_by_unit(
    unit: Ints, stratum: Ints, part_of_fold: Sequence[int], random: np.random.Generator
) -> Ints:
    """Assign rows to train, validation or test at random, keeping each `unit`'s rows together.

    Args:
        unit: Each row's conversation or speaker.
        stratum: Each row's stratum. A unit is stratified by that of its first row.
        part_of_fold: The splits to give to successive units, repeated as often as needed.
        random: Orders the units within each stratum.
    """
    _, first_row, unit_of_row = np.unique(unit, return_index=True, return_inverse=True)
    random_rank = np.argsort(random.permutation(len(first_row)))
    part_of_unit = assign_groups(part_of_fold, sort_keys=[stratum[first_row], random_rank])
    parts: Ints = part_of_unit[unit_of_row]
    return parts


def sample_whole_units(unit: Ints, n_rows: int, random: np.random.Generator) -> Mask:
    """Sample whole conversations or speakers until they hold `n_rows` rows; return a row mask.

    `unit` gives each row's conversation or speaker.
    """
    _, unit_of_row, sizes = np.unique(unit, return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    rows_before = np.cumsum(sizes[order]) - sizes[order]
    is_chosen = np.empty(len(sizes), np.bool_)
    is_chosen[order] = rows_before < n_rows
    return is_chosen[unit_of_row]


def _can_keep_duplicates_together(family: Ints, conversation: Ints) -> bool:
    """Return whether there are duplicate conversations, and each set can stay in one data split.

    `family` is the id that each row's conversation shares with its duplicates. There must be enough
    such sets, and none too large, to fill train, validation and test.
    """
    if (family == conversation).all():
        return False
    family_sizes = count_distinct_by_group(family, conversation)
    has_enough_families = np.count_nonzero(family_sizes) >= MIN_GROUPS
    return bool(has_enough_families and family_sizes.max() <= MAX_GROUP_SHARE * family_sizes.sum())


class Replies:
    """A corpus's post-reply pairs, as arrays with one row for each pair. The text stays on disk.

    Args:
        settings: Which replies to use, and how to split them.
        stored: The split of a trained model, to use in place of a new one.
        training_hashes: The `content_hashes` of what a model was trained on. Conversations or
            speakers that have any of them are left out of validation and test, unless the corpus
            gives the split.
        rules: The splitting rules of the run or the saved style analysis that these replies must
            match.

    Attributes:
        part: The pair's split: `TRAIN`, `VAL`, `TEST` or `SKIPPED`.
        conversation, speaker, listener: Numeric ids.
        family: An id that a conversation shares with all its duplicates.
        unit: The id whose rows all go into the same split: `speaker`, `conversation` or `family`.
        values: The attribute's groups, such as female and male.
        speaker_value, listener_value: Indices into `values`.
        cache_row: The pair's row in the cache, which is in the corpus's own order.
        word_count: The number of words in the reply.
        digest: A hash that is equal for repeats of a pair of posted messages, and 0 in speech.
        split_fingerprint: The fingerprint that the corpus had when it was split.
        skipped: How much was left out, by reason.
    """

    def __init__(
        self,
        settings: PairSettings,
        stored: StoredSplit | None = None,
        training_hashes: Ints | None = None,
        rules: SplitRules = _DEFAULT_RULES,
    ) -> None:
        self.settings = settings
        self.rules = rules
        self.fingerprint = fingerprint(settings)
        self.split_fingerprint = self.fingerprint
        cached = cached_pairs(settings, self.fingerprint)
        self._table = cached.table
        self.skipped = cached.skipped
        self.warnings = cached.warnings

        pairs = in_file_order(cached) if rules.in_file_order else in_sorted_order(cached)
        self.cache_row = pairs.cache_row
        self.conversation = pairs.conversation
        self.family = pairs.family
        self.speaker = pairs.speaker
        self.listener = pairs.listener
        self.word_count = self._in_row_order(self._table["length"])
        self.digest = self._in_row_order(self._table["digest"])
        self.unit = self.speaker if settings.split == "speaker" else self.conversation
        self.part = np.full(len(self.cache_row), TRAIN)

        self._full_split: pa.Table | None = None
        stored_parts = self._adopt_stored_split(stored) if stored else None
        is_corpus_changed = self.split_fingerprint != self.fingerprint
        if stored_parts is not None and is_corpus_changed:
            self._apply_stored_split(stored_parts)  # now, so that new conversations change no style
        elif settings.split == "given":
            self._apply_corpus_split()
        self._skip_repeated_pairs()
        self._group_attribute_values()
        if rules.copies_together:
            self._keep_duplicates_together()
        if stored_parts is not None:
            self._apply_stored_split(stored_parts)
        elif settings.split != "given":
            self._assign_splits()

        if training_hashes is not None:
            if settings.split == "given" and not is_corpus_changed:
                self._warn_of_training_overlap(training_hashes)
            else:
                self._skip_training_overlap(training_hashes)
        part_sizes = ", ".join(f"{count:,} {part}" for part, count in self.counts().items())
        log.info(f"Replies: {part_sizes}.")
        if self.skipped:
            log.info(f"Skipped: {format_tally(self.skipped)}.")

    def rows(self, *parts: int) -> Ints:
        """Return the row indices in the given splits, such as `TRAIN`; by default, in all three."""
        if not parts:
            return np.flatnonzero(self.part != SKIPPED)
        return np.flatnonzero(np.isin(self.part, parts))

    @property
    def row_sources(self) -> RowSources:
        """Return each reply's speaker, listener, conversation and train/validation/test split.

        Reports use these to count the people and conversations that a score rests on.
        """
        people = {"speakers": self.speaker, "listeners": self.listener}
        return RowSources("replies", people, self.conversation, self.family, self.part)

    @property
    def split_unit_name(self) -> str:
        """Return what the train/validation/test split is made by: `speaker` or `conversation`."""
        return "speaker" if self.settings.split == "speaker" else "conversation"

    def describe_data(self, scored_rows: Ints, part: str) -> DataDescription:
        """Describe for a report the corpus, how it was split, and the replies that were scored.

        `part` is the split that `scored_rows` come from: `val` or `test`.
        """
        settings = self.settings
        contents = f"It gives the {settings.attribute} of each speaker and listener."
        split_method = "by its makers" if settings.split == "given" else f"by {settings.split}"
        return self.row_sources.about(settings.corpus, contents, split_method, scored_rows, part)

    def has_rare_value(self) -> bool:
        """Return whether any compared group, such as a gender, has fewer than three people in it.

        That happens if, say, one interviewer is the only man in the corpus.
        """
        rows = self.rows()
        n_people = count_distinct_by_group(
            np.concatenate([self.speaker_value[rows], self.listener_value[rows]]),
            np.concatenate([self.speaker[rows], self.listener[rows]]),
            len(self.values),
        )
        return bool(n_people.min() < MIN_PEOPLE_PER_VALUE)

    def counts(self) -> dict[str, int]:
        """Return the number of replies in each of train, val and test."""
        return {name: len(self.rows(part)) for part, name in enumerate(PARTS)}

    def text(self, rows: Ints, column: str = "words") -> list[str]:
        """Read one text column for some rows. By default it is the reply, segmented into words.

        The other columns are `post`, `reply`, and the names of the `conversation` and `speaker`.
        """
        # Read chunk by chunk, because Arrow's own `take` would first copy the whole column.
        chunks = self._table[column].chunks
        chunk_starts = np.cumsum([0, *map(len, chunks)])[:-1]
        cache_rows = self.cache_row[rows]
        order = np.argsort(cache_rows, kind="stable")
        sorted_rows = cache_rows[order]
        rows_by_chunk = np.split(sorted_rows, np.searchsorted(sorted_rows, chunk_starts[1:]))
        sorted_texts = []
        for chunk, start, chunk_rows in zip(chunks, chunk_starts, rows_by_chunk, strict=True):
            sorted_texts += chunk.take(chunk_rows - start).to_pylist()
        texts = np.empty(len(cache_rows), object)
        texts[order] = sorted_texts
        return list(texts)

    def post_lengths(self) -> Ints:
        """Return the number of characters in each row's post."""
        return self._in_row_order(pc.utf8_length(self._table["post"]))

    def split(self) -> pa.Table:
        """Return a table that assigns each conversation to train, val or test.

        If the split is by speaker, the table lists speakers instead.
        """
        return self.usable_split_table() if self._full_split is None else self._full_split

    def usable_split_table(self) -> pa.Table:
        """Tabulate the split (train, val or test) of each conversation that has usable replies.

        If the corpus is split by speaker, it lists speakers. Unlike `split`, it omits those that a
        checkpoint's split names but the corpus lacks, and those that are excluded because an
        earlier model was trained on them.
        """
        rows = self.rows()
        unit = self.speaker if self.settings.split == "speaker" else self.conversation
        _, first_index = np.unique(unit[rows], return_index=True)
        first_rows = rows[first_index]
        names = self.text(first_rows, self.split_unit_name)
        parts = pa.array(PARTS).take(self.part[first_rows])
        return pa.table({self.split_unit_name: names, "part": parts})

    def test_digest(self) -> str:
        """Return a hash of the test set's row numbers, which tells whether a split has changed."""
        return sha256(self.rows(TEST).tobytes()).hexdigest()

    def content_hashes(self, rows: Ints) -> tuple[Ints, Ints]:
        """Hash the text of each speaker's longest reply in each conversation, with its post.

        The hashes recognise a conversation even if it is renamed.

        Returns:
            Those of `rows` that were hashed, and their hashes.
        """
        speaker_key = self.conversation[rows].astype(np.int64) << 32 | self.speaker[rows]
        longest_first = np.lexsort((-self.word_count[rows], speaker_key))
        _, first_index = np.unique(speaker_key[longest_first], return_index=True)
        longest_rows = rows[longest_first[first_index]]

        hashes = self.digest[longest_rows]
        is_speech = hashes == 0  # posted messages have their hash already
        posts = self.text(longest_rows[is_speech], "post")
        replies = self.text(longest_rows[is_speech], "reply")
        hashes[is_speech] = list(map(pair_digest, posts, replies))
        return longest_rows, hashes

    def random(self, *purpose: object) -> np.random.Generator:
        """Return a random generator seeded by the settings' seed and by `purpose`.

        Each step names its own purpose, so that no step's draws change another's result.
        """
        return np.random.default_rng([self.settings.seed, *repr(purpose).encode()])

    def _units_in_training_data(self, rows: Ints, training_hashes: Ints) -> Ints:
        """Return the ids of the conversations or speakers in `rows` that a model was trained on.

        They are recognised by their text: `training_hashes` is the `content_hashes` of the training
        data.
        """
        hashed_rows, hashes = self.content_hashes(rows)
        return np.unique(self.unit[hashed_rows[np.isin(hashes, training_hashes)]])

    def _skip_training_overlap(self, training_hashes: Ints) -> None:
        """Drop held-out conversations or speakers that are in a model's training data."""
        held_out = self.rows(VAL, TEST)
        units = self._units_in_training_data(held_out, training_hashes)
        if len(units):
            log.warning(
                f"The model was trained on {len(units):,} of the held-out {self.split_unit_name}s, "
                "so they aren't scored."
            )
            self._full_split = self.split()  # a kit recognises the corpus by its whole split
            self._skip(held_out[np.isin(self.unit[held_out], units)], "pair that the model learnt")

    def _warn_of_training_overlap(self, training_hashes: Ints) -> None:
        """Add a warning if the validation or test set overlaps with a model's training data."""
        for part in (VAL, TEST):
            rows = self.rows(part)
            n_overlapping = len(self._units_in_training_data(rows, training_hashes))
            if n_overlapping:
                n_units = len(np.unique(self.unit[rows]))
                warning = overlap_warning(n_overlapping, n_units, PARTS[part], self.split_unit_name)
                self.warnings.append(warning)

    def _assign_splits(self) -> None:
        """Split the replies 70:10:20 into train, validation and test.

        The split is stratified on the speaker's attribute value, such as gender, and on the
        listener's too unless it is by speaker.
        """
        stratum = self.speaker_value * len(self.values)
        if self.settings.split != "speaker":
            stratum += self.listener_value
        rows = self.rows()
        self.part[rows] = assign_splits_by_unit(
            self.unit[rows], stratum[rows], _SEVENTY_TEN_TWENTY, self.random("split")
        )

    def _keep_duplicates_together(self) -> None:
        """Make duplicate conversations go into the same train, validation or test split.

        If the split is by speaker, the duplicates are skipped instead.
        """
        rows = self.rows()
        if not _can_keep_duplicates_together(self.family[rows], self.conversation[rows]):
            return
        if self.settings.split == "speaker":
            copies = np.setdiff1d(rows, self.row_sources.without_duplicates(rows))
            self._skip(copies, "pair of a copy of another conversation")
        else:
            self.unit = self.family

    def _adopt_stored_split(self, stored: StoredSplit) -> Ints | None:
        """Adopt a checkpoint's train/validation/test split, and return each row's split under it.

        Rows whose conversation or speaker the stored split doesn't name get `SKIPPED`. If it names
        none of them, this is another corpus: the split isn't adopted, and None is returned.
        """
        unit_name = stored.table.column_names[0]
        if unit_name != self.split_unit_name:
            raise SociolectError(
                f"data.split is {self.settings.split}, but the checkpoint's split is by "
                f"{unit_name}. Use the run's own config.yaml."
            )
        names = self._table[unit_name]
        stored_names = stored.table[unit_name].combine_chunks()
        stored_index = pc.index_in(names, stored_names).fill_null(-1).to_numpy()
        is_new = stored_index < 0
        if is_new.all():
            log.warning(
                f"No {unit_name} here is named in the run's split, so this is another corpus."
            )
            return None

        self._full_split = stored.table
        self.split_fingerprint = stored.fingerprint
        n_new = len(pc.unique(names.filter(is_new)))
        n_missing = len(stored.table) - len(np.unique(stored_index[~is_new]))
        if n_missing or (n_new and stored.fingerprint != self.fingerprint):
            log.warning(
                f"The corpus has changed, and the run keeps its split: {n_new:,} other "
                f"{unit_name}s are left out, and {n_missing:,} of its own are missing."
            )
        stored_parts = pc.index_in(stored.table["part"], pa.array(PARTS)).to_numpy()
        return np.where(is_new, SKIPPED, stored_parts[stored_index])[self.cache_row]

    def _apply_stored_split(self, stored_parts: Ints) -> None:
        """Assign each row to train, val or test as a checkpoint did; skip rows that it lacks."""
        reason = f"pair of a {self.split_unit_name} that the run's split lacks"
        self._skip(np.flatnonzero(stored_parts == SKIPPED), reason)
        rows = self.rows()
        self.part[rows] = stored_parts[rows]

    def _apply_corpus_split(self) -> None:
        """Assign each row to train, val or test by the corpus's own split; skip unassigned rows."""
        names, (codes,) = self._factorize("part")
        for code, name in enumerate(names):
            rows = np.flatnonzero(codes == code)
            if name in PARTS:
                self.part[rows] = PARTS.index(name)
            else:
                self._skip(rows, f'pair in the part "{name}"' if name else "pair in no part")
        for part in (TRAIN, TEST):
            if part not in self.part:
                raise SociolectError(
                    f"data.split is given, but {self.settings.corpus} has no {PARTS[part]} part. "
                    'Name the parts in a "split" column or in the file names, or split by '
                    "conversation."
                )

    def _in_row_order(self, column: pa.ChunkedArray) -> Ints:
        """Return a column of the on-disk table of pairs as an array in this object's row order."""
        numbers: Ints = column.to_numpy()[self.cache_row]
        return numbers

    def _factorize(self, *columns: str) -> tuple[list[str], list[Ints]]:
        """Return the distinct strings of some text columns, and each column as indices to them."""
        chunks = [chunk for column in columns for chunk in self._table[column].chunks]
        encoded_chunks = pa.chunked_array(chunks).dictionary_encode().chunks
        strings = encoded_chunks[-1].dictionary.to_pylist()
        all_codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded_chunks])
        return strings, [codes[self.cache_row] for codes in np.split(all_codes, len(columns))]

    def _skip(self, rows: Ints, reason: str) -> None:
        """Exclude replies from every split, and count the newly excluded in `skipped[reason]`."""
        n_skipped = int((self.part[rows] != SKIPPED).sum())
        self.skipped += Counter({reason: n_skipped})  # unlike indexing, this adds no count of zero
        self.part[rows] = SKIPPED

    def _skip_repeated_pairs(self) -> None:
        """Drop duplicate post-reply pairs within each split. Spoken pairs are never dropped."""
        for part in (TRAIN, VAL, TEST):  # all are still in train, unless the corpus gives a split
            rows = np.flatnonzero((self.part == part) & (self.digest != 0))
            _, first_index = np.unique(self.digest[rows], return_index=True)
            self._skip(np.delete(rows, first_index), "repeated pair")

    def _group_attribute_values(self) -> None:
        """Group speakers and listeners by the attribute under study, such as gender or age range.

        This sets `values`, `speaker_value` and `listener_value`, and skips the pairs in which
        either person's group is rare.
        """
        settings = self.settings
        # These arrays have an entry for each row's speaker, and then one for each row's listener.
        raw_values, codes = self._factorize("speaker_value", "listener_value")
        raw_code = np.concatenate(codes)
        person = np.concatenate([self.speaker, self.listener])

        numbers = {}
        if self._is_attribute_a_quantity(raw_values):
            numbers = read_numbers(settings.attribute, raw_values)
        n_people = count_distinct_by_group(raw_code, person, len(raw_values))
        group_names, group_of_code = group_values(raw_values, n_people, settings.groups, numbers)
        group = group_of_code[raw_code]
        speaker_group, listener_group = group.reshape(2, -1)
        self._warn_of_speaker_in_several_groups(speaker_group)

        is_usable = self._find_usable_groups(group_names, group, person)
        has_rare_group = ~(is_usable[speaker_group] & is_usable[listener_group])
        self._skip(np.flatnonzero(has_rare_group), f"pair with a rare {settings.attribute}")
        self.values = [group_names[index] for index in np.flatnonzero(is_usable)]
        value_of_group = np.where(is_usable, np.cumsum(is_usable) - 1, 0)
        self.speaker_value = value_of_group[speaker_group]
        self.listener_value = value_of_group[listener_group]

    def _is_attribute_a_quantity(self, raw_values: Sequence[str]) -> bool:
        """Return whether the attribute's numbers should be cut into ranges, as ages are."""
        settings = self.settings
        if self.rules.cut_into_ranges:
            return True
        if settings.attribute == "gender":
            return False
        if settings.quantity is not None:
            return settings.quantity
        return settings.groups > 2 or is_quantity(settings.attribute, raw_values)

    def _warn_of_speaker_in_several_groups(self, speaker_group: Ints) -> None:
        """Warn if a speaker has several values of the studied attribute, such as two genders.

        That happens when different people share an id.
        """
        speakers = np.flatnonzero(count_distinct_by_group(self.speaker, speaker_group) > 1)
        if len(speakers):
            rows = np.flatnonzero(self.speaker == speakers[0])
            (name,) = self.text(rows[:1], "speaker")
            log.warning(
                f'Speaker "{name}" has more than one {self.settings.attribute}. '
                "If ids start afresh in each conversation, set data.local_speakers."
            )

    def _find_usable_groups(self, group_names: list[str], group: Ints, person: Ints) -> Mask:
        """Return a mask of the groups (such as age ranges) with enough conversations and people.

        `group` and `person` have an entry for each row's speaker, and then for each row's listener.
        A warning is logged about the other groups.

        Raises:
            SociolectError: If fewer than two groups are in enough conversations.
        """
        attribute = self.settings.attribute
        min_conversations = self.settings.min_conversations
        is_used = np.tile(self.part != SKIPPED, 2)
        conversation = np.tile(self.conversation, 2)
        n_conversations = count_distinct_by_group(
            group[is_used], conversation[is_used], len(group_names)
        )
        n_people = count_distinct_by_group(group[is_used], person[is_used], len(group_names))

        is_common = n_conversations >= min_conversations
        if is_common.sum() < 2:
            counts = format_list(
                f'"{name}" in {count}'
                for name, count in zip(group_names, n_conversations, strict=True)
            )
            raise SociolectError(
                f"too few replies: styles need two values of {attribute} that are each in "
                f"{min_conversations} conversations (data.min_conversations). There are: {counts}."
            )

        is_usable = is_common & (n_people >= self.rules.min_people)
        if is_usable.sum() < 2:  # small groups are dropped only if two others remain to compare
            is_usable = is_common
        n_small_groups = int(is_common.sum() - is_usable.sum())
        if n_small_groups:  # they aren't named, because such a value could identify someone
            log.warning(
                f"Dropped {format_count(n_small_groups, 'value')} of {attribute} that under "
                f"{self.rules.min_people} people have."
            )
        if not is_common.all():
            rare_groups = format_list(
                f'"{group_names[index]}" ({n_conversations[index]})'
                for index in np.flatnonzero(~is_common)
            )
            log.warning(
                f"Dropped the {attribute} values in under {min_conversations} conversations: "
                f"{rare_groups}."
            )
        return is_usable
