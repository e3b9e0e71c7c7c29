"""Every usable reply of a corpus: who gave it to whom, and which part it is in."""

import logging
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sociolect.arrays import Ints, distinct
from sociolect.corpora.files import PARTS
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.values import group_values, is_quantity, read_numbers
from sociolect.errors import SociolectError, counted, listed, tally
from sociolect.results.evidence import About, Evidence, overlap_warning
from sociolect.splits.assignment import assign
from sociolect.splits.groups import MAX_GROUP_SHARE, MIN_GROUPS
from sociolect.style.cache import cached_pairs, fingerprint
from sociolect.style.ordering import in_file_order, in_sorted_order
from sociolect.style.pair_files import pair_digest
from sociolect.style.settings import PairSettings

log = logging.getLogger(__name__)

TRAIN, VAL, TEST = range(3)  # places in `PARTS`
SKIPPED = -1
_SEVENTY_TEN_TWENTY = (TRAIN, TEST, TRAIN, TRAIN, VAL, TRAIN, TEST, TRAIN, TRAIN, TRAIN)


class SplitRules(NamedTuple):
    """How replies are grouped and divided. A run or a kit keeps those that it was made with.

    Attributes:
        in_file_order: Whether the conversations stay in the files' order, and aren't sorted.
        copies_together: Whether a conversation and its copies count as one.
        min_people: A value of the attribute that fewer people have is dropped.
        cut_into_ranges: Whether to cut the attribute's numbers into ranges, even if they are codes.
    """

    in_file_order: bool = False
    copies_together: bool = True
    min_people: int = FEWEST_IN_A_GROUP
    cut_into_ranges: bool = False


class StoredSplit(NamedTuple):
    """The split that a model was trained with.

    Attributes:
        fingerprint: That of the corpus as it was then.
        table: Each conversation's part, or each speaker's.
    """

    fingerprint: str
    table: pa.Table


_PRESENT_RULES = SplitRules()


def assign_rows(
    unit: Ints, stratum: Ints, part_of_fold: Sequence[int], random: np.random.Generator
) -> Ints:
    """Give each row its unit's part, stratified on the unit's first row and otherwise at random."""
    _, first_row, unit_of_row = np.unique(unit, return_index=True, return_inverse=True)
    random_rank = np.argsort(random.permutation(len(first_row)))
    parts: Ints = assign(part_of_fold, sort_keys=[stratum[first_row], random_rank])[unit_of_row]
    return parts


def within_budget(unit: Ints, budget: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Choose whole units at random until they hold `budget` rows. Marks their rows."""
    _, inverse, sizes = np.unique(unit, return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    chosen = np.empty(len(sizes), np.bool_)
    chosen[order] = np.cumsum(sizes[order]) - sizes[order] < budget
    return chosen[inverse]


def can_keep_together(family: Ints, conversation: Ints) -> bool:
    """Whether some rows have copies, and enough different conversations to divide all the same."""
    if (family == conversation).all():
        return False
    sizes = distinct(family, conversation)
    has_enough = np.count_nonzero(sizes) >= MIN_GROUPS
    return bool(has_enough and sizes.max() <= MAX_GROUP_SHARE * sizes.sum())


class Replies:
    """Arrays with an entry for each pair of a post and its reply. The text stays on disk.

    Args:
        settings: Which replies, and how they are divided.
        stored: A model's split, to keep in place of a new one.
        learnt: The `content` of what a model was trained on, of which none is held out unless the
            corpus gives the split.
        rules: Those of the run or the kit that these replies must match.

    Attributes:
        part: A place in `PARTS`, or `SKIPPED`.
        split_fingerprint: The fingerprint of the corpus as it was when it was divided.
        conversation, speaker, listener: Numbers that stand for ids.
        speaker_value, listener_value: Places in `values`.
        family: One number for a conversation and all its copies.
        unit: What the split keeps together: `speaker`, or `family`.
        cache_row: The pair's place in the corpus's own order.
        length: Words in the reply.
        digest: Equal for repeats of a posted pair, and 0 in speech.
        values: The attribute's groups, such as female and male.
        skipped: Counts by reason.
    """

    def __init__(
        self,
        settings: PairSettings,
        stored: StoredSplit | None = None,
        learnt: Ints | None = None,
        rules: SplitRules = _PRESENT_RULES,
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
        self.cache_row, self.conversation, self.family, self.speaker, self.listener = pairs
        self.length: Ints = self._in_order(self._table["length"])
        self.digest: Ints = self._in_order(self._table["digest"])
        self.unit = self.speaker if settings.split == "speaker" else self.conversation
        self.part = np.full(len(self.length), TRAIN)

        self._split: pa.Table | None = None
        stored_parts = self._stored_parts(stored) if stored else None
        if stored_parts is not None and self.split_fingerprint != self.fingerprint:
            self._take_stored_parts(stored_parts)  # so that new conversations change no style
        elif settings.split == "given":
            self._take_given_parts()
        self._skip_repeats()
        self._group_values()
        if rules.copies_together:
            self._keep_copies_together()
        if stored_parts is not None:
            self._take_stored_parts(stored_parts)
        elif settings.split != "given":
            self._assign_parts()

        is_as_given = settings.split == "given" and self.split_fingerprint == self.fingerprint
        if learnt is not None and is_as_given:
            self._warn_of_learnt(learnt)
        elif learnt is not None:
            self._skip_learnt(learnt)
        log.info(f"Replies: {', '.join(f'{n:,} {part}' for part, n in self.counts().items())}.")
        if self.skipped:
            log.info(f"Skipped: {tally(self.skipped)}.")

    def rows(self, *parts: int) -> Ints:
        """The pairs in these parts, or in any."""
        return np.flatnonzero(np.isin(self.part, parts) if parts else self.part >= 0)

    @property
    def evidence(self) -> Evidence:
        """Whose talk each pair is."""
        people = {"speakers": self.speaker, "listeners": self.listener}
        return Evidence("replies", people, self.conversation, self.family, self.part)

    @property
    def unit_name(self) -> str:
        """The thing that the split keeps together: `speaker` or `conversation`."""
        return "speaker" if self.settings.split == "speaker" else "conversation"

    def about(self, scored: Ints, part: str) -> About:
        """Describe the corpus, its split, and the scored pairs of the part `val` or `test`."""
        settings = self.settings
        holds = f"It gives the {settings.attribute} of each speaker and listener."
        divided = "by its makers" if settings.split == "given" else f"by {settings.split}"
        return self.evidence.about(settings.corpus, holds, divided, scored, part)

    def counts(self) -> dict[str, int]:
        """The number of replies in each part."""
        return {name: len(self.rows(part)) for part, name in enumerate(PARTS)}

    def text(self, rows: Ints, column: str = "words") -> list[str]:
        """Some pairs' segmented replies, or another text column."""
        # Arrow's own `take` would first copy the whole column into memory.
        rows = self.cache_row[rows]
        chunks = self._table[column].chunks
        order = np.argsort(rows, kind="stable")
        starts = np.cumsum([0, *map(len, chunks)])
        wanted = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
        texts = np.empty(len(rows), object)
        texts[order] = [
            text
            for chunk, start, indices in zip(chunks, starts, wanted, strict=False)
            for text in chunk.take(indices - start).to_pylist()
        ]
        return list(texts)

    def post_lengths(self) -> Ints:
        """Count the characters of each pair's post."""
        return self._in_order(pc.utf8_length(self._table["post"]))

    def split(self) -> pa.Table:
        """Each conversation's part, or each speaker's if the split is by speaker."""
        return self.parts_in_use() if self._split is None else self._split

    def parts_in_use(self) -> pa.Table:
        """The `split`, without what is left out because a model has learnt it."""
        rows, column = self.rows(), self.unit_name
        rows = rows[np.unique(getattr(self, column)[rows], return_index=True)[1]]
        parts = pa.array(PARTS).take(self.part[rows])
        return pa.table({column: self.text(rows, column), "part": parts})

    def test_digest(self) -> str:
        """Hash the places of the test pairs."""
        return sha256(self.rows(TEST).tobytes()).hexdigest()

    def content(self, rows: Ints) -> tuple[Ints, Ints]:
        """Know some pairs' talk by its words: each person's longest pair in each conversation.

        Returns those pairs' rows, and a hash of each.
        """
        role = self.conversation[rows].astype(np.int64) << 32 | self.speaker[rows]
        order = np.lexsort((-self.length[rows], role))
        longest = rows[order[np.unique(role[order], return_index=True)[1]]]
        hashes = self.digest[longest]  # which a posted pair has already
        spoken = longest[hashes == 0]
        texts = (self.text(spoken, column) for column in ("post", "reply"))
        hashes[hashes == 0] = list(map(pair_digest, *texts))
        return longest, hashes

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator of its own for each purpose, so that no step changes another's result."""
        return np.random.default_rng([self.settings.seed, *repr(purpose).encode()])

    def _learnt_units(self, held_out: Ints, learnt: Ints) -> Ints:
        rows, hashes = self.content(held_out)
        return np.unique(self.unit[rows[np.isin(hashes, learnt)]])

    def _skip_learnt(self, learnt: Ints) -> None:
        held_out = self.rows(VAL, TEST)
        units = self._learnt_units(held_out, learnt)
        if len(units):
            log.warning(
                f"The model was trained on {len(units):,} of the held-out {self.unit_name}s, so "
                "they aren't scored."
            )
            self._split = self.split()  # a kit knows the corpus by the whole split
            self._skip(held_out[np.isin(self.unit[held_out], units)], "pair that the model learnt")

    def _warn_of_learnt(self, learnt: Ints) -> None:
        for part in (VAL, TEST):
            rows = self.rows(part)
            learnt_count = len(self._learnt_units(rows, learnt))
            if learnt_count:
                total = len(np.unique(self.unit[rows]))
                warning = overlap_warning(learnt_count, total, PARTS[part], self.unit_name)
                self.warnings.append(warning)

    def _assign_parts(self) -> None:
        """Divide 70:10:20, stratified on the speaker's value and, if possible, the listener's."""
        stratum = self.speaker_value * len(self.values)
        if self.settings.split != "speaker":
            stratum += self.listener_value
        rows = self.rows()
        random = self.random("split")
        self.part[rows] = assign_rows(self.unit[rows], stratum[rows], _SEVENTY_TEN_TWENTY, random)

    def _keep_copies_together(self) -> None:
        """Count a conversation's copies as one or, in a split by speaker, keep only the first."""
        rows = self.rows()
        if not can_keep_together(self.family[rows], self.conversation[rows]):
            return
        if self.settings.split == "speaker":
            copies = np.setdiff1d(rows, self.evidence.without_copies(rows))
            self._skip(copies, "pair of a copy of another conversation")
        else:
            self.unit = self.family

    def _stored_parts(self, stored: StoredSplit) -> Ints | None:
        """Look up each pair's part in a model's split. None means that this is another corpus."""
        unit = stored.table.column_names[0]
        if unit != self.unit_name:
            raise SociolectError(
                f"data.split is {self.settings.split}, but the checkpoint's split is by {unit}. "
                "Use the run's own config.yaml."
            )
        names = self._table[unit]
        place = pc.index_in(names, stored.table[unit].combine_chunks()).fill_null(-1).to_numpy()
        if (place < 0).all():
            log.warning(f"No {unit} here is named in the run's split, so this is another corpus.")
            return None
        self._split = stored.table
        self.split_fingerprint = stored.fingerprint
        new_count = len(pc.unique(names.filter(place < 0)))
        missing_count = len(stored.table) - len(np.unique(place[place >= 0]))
        if missing_count or (new_count and stored.fingerprint != self.fingerprint):
            log.warning(
                f"The corpus has changed, and the run keeps its split: {new_count:,} other {unit}s "
                f"are left out, and {missing_count:,} of its own are missing."
            )
        parts = pc.index_in(stored.table["part"], pa.array(PARTS)).to_numpy()
        return np.where(place < 0, SKIPPED, parts[place])[self.cache_row]

    def _take_stored_parts(self, stored_parts: Ints) -> None:
        reason = f"pair of a {self.unit_name} that the run's split lacks"
        self._skip(np.flatnonzero(stored_parts == SKIPPED), reason)
        rows = self.rows()
        self.part[rows] = stored_parts[rows]

    def _take_given_parts(self) -> None:
        names, (part_numbers,) = self._numbered("part")
        for number, name in enumerate(names):
            rows = np.flatnonzero(part_numbers == number)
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

    def _in_order(self, column: pa.ChunkedArray) -> NDArray[Any]:
        values: NDArray[Any] = column.to_numpy()[self.cache_row]
        return values

    def _numbered(self, *columns: str) -> tuple[list[str], list[Ints]]:
        """The distinct strings of these columns, and each column as places among them."""
        chunks = [chunk for column in columns for chunk in self._table[column].chunks]
        encoded = pa.chunked_array(chunks).dictionary_encode().chunks
        numbers = np.concatenate([chunk.indices.to_numpy() for chunk in encoded])
        places = [column[self.cache_row] for column in np.split(numbers, len(columns))]
        return encoded[-1].dictionary.to_pylist(), places

    def _skip(self, rows: Ints, reason: str) -> None:
        self.skipped += Counter({reason: int((self.part[rows] != SKIPPED).sum())})
        self.part[rows] = SKIPPED

    def _skip_repeats(self) -> None:
        for part in range(len(PARTS)):  # all are in one part, unless the corpus divides them
            rows = np.flatnonzero((self.part == part) & (self.digest != 0))
            first = np.unique(self.digest[rows], return_index=True)[1]
            self._skip(np.delete(rows, first), "repeated pair")

    def _group_values(self) -> None:
        """Find the attribute's groups, and skip the pairs with a rare one."""
        settings = self.settings
        attribute, least = settings.attribute, settings.min_conversations
        written, sides = self._numbered("speaker_value", "listener_value")
        person = np.concatenate([self.speaker, self.listener])
        value = np.concatenate(sides)
        quantity = settings.quantity
        if quantity is None:
            quantity = settings.groups > 2 or is_quantity(attribute, written)
        quantity = self.rules.cut_into_ranges or (quantity and attribute != "gender")
        people = distinct(value, person, len(written))
        numbers = read_numbers(attribute, written) if quantity else {}
        names, group = group_values(written, people, settings.groups, numbers)
        value = group[value]
        if (several := np.flatnonzero(distinct(self.speaker, group[sides[0]]) > 1)).size:
            (name,) = self.text(np.flatnonzero(self.speaker == several[0])[:1], "speaker")
            log.warning(
                f'Speaker "{name}" has more than one {attribute}. '
                "If ids start afresh in each conversation, set data.local_speakers."
            )

        used = np.tile(self.part >= 0, 2)
        talks = distinct(value[used], np.tile(self.conversation, 2)[used], len(names))
        common = talks >= least
        a_group = distinct(value[used], person[used], len(names)) >= self.rules.min_people
        if (common & a_group).sum() >= 2 and (alone := common & ~a_group).any():
            log.warning(
                f"Dropped {counted(int(alone.sum()), 'value')} of {attribute} that under "
                f"{self.rules.min_people} people have."
            )
        else:
            alone = np.zeros_like(common)
        rare = listed(f'"{names[i]}" ({talks[i]})' for i in np.flatnonzero(~common))
        if common.sum() < 2:
            found = listed(f'"{name}" in {n}' for name, n in zip(names, talks, strict=True))
            raise SociolectError(
                f"too few replies: styles need two values of {attribute} that are each in {least} "
                f"conversations (data.min_conversations). There are: {found}."
            )
        if rare:
            log.warning(f"Dropped the {attribute} values in under {least} conversations: {rare}.")
        common &= ~alone
        dropped = ~common[value].reshape(2, -1).all(axis=0)
        self._skip(np.flatnonzero(dropped), f"pair with a rare {attribute}")
        self.values = [names[index] for index in np.flatnonzero(common)]
        place = np.where(common, np.cumsum(common) - 1, 0)
        self.speaker_value, self.listener_value = place[value].reshape(2, -1)
