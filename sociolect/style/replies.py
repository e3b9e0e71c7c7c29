"""Every usable reply of a corpus: who gave it to whom, and which part it is in."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sociolect.arrays import Ints, distinct
from sociolect.corpora.files import PARTS
from sociolect.corpora.notes import NOTE
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.values import group_values, is_quantity, read_numbers
from sociolect.errors import SociolectError, counted, listed, tally
from sociolect.results.evidence import About, Evidence
from sociolect.style.cache import READERS, Cached, cached_pairs, fingerprint
from sociolect.style.pair_files import pair_digest
from sociolect.style.settings import PairSettings

log = logging.getLogger(__name__)

TRAIN, VAL, TEST = range(3)  # places in `sociolect.corpora.parts.PARTS`
SEVENTY_TEN_TWENTY = (TRAIN, TEST, TRAIN, TRAIN, VAL, TRAIN, TEST, TRAIN, TRAIN, TRAIN)
_FEWEST_FAMILIES = 5
_COPY = "pair of a copy of another conversation"


def deal(unit: Ints, stratum: Ints, pattern: Sequence[int], random: np.random.Generator) -> Ints:
    """Give each row an entry of `pattern`, the same for all the rows of a unit.

    Units are shuffled, grouped by their first row's stratum and dealt in turn, so that every
    stratum is divided in about the pattern's proportions.
    """
    _, first, inverse = np.unique(unit, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    order = order[np.argsort(stratum[first][order], kind="stable")]
    dealt = np.empty(len(first), np.int64)
    dealt[order] = np.resize(pattern, len(first))
    return dealt[inverse]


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
    return bool(np.count_nonzero(sizes) >= _FEWEST_FAMILIES and sizes.max() <= sizes.sum() / 3)


def copies_of_held_out(family: Ints, part: Ints) -> Ints:
    """The rows whose conversation has a copy in a later part."""
    furthest = np.full(family.max() + 1, -1)
    np.maximum.at(furthest, family, part)
    return np.flatnonzero(part < furthest[family])


def _read_otherwise(trained_on: Mapping[str, Any], cached: Cached) -> bool:
    """Whether an earlier release may have found other pairs or people in the same files."""
    decided = cached.choices or cached.skipped
    return bool(decided and "split" in trained_on and trained_on.get("readers") != READERS)


class Replies:
    """Arrays with an entry for each pair in the cache. The text stays on disk.

    Args:
        settings: Which replies, and how they are divided.
        trained_on: The `identity` of the replies that a model was trained on, to keep their split.
        learnt: The `content` of what an earlier model was trained on, of which none is held out.

    Attributes:
        part: A place in `PARTS`, or -1 for a pair that is skipped.
        dealt_on: The fingerprint of the corpus as it was when it was divided.
        conversation, speaker, listener: Numbers that stand for ids.
        speaker_value, listener_value: Places in `values`.
        family: One number for a conversation and all its copies.
        unit: What the split keeps together: `speaker`, or `family`.
        length: Words in the reply.
        values: The attribute's groups, such as female and male.
        skipped: Counts by reason.
    """

    def __init__(
        self,
        settings: PairSettings,
        trained_on: Mapping[str, Any] | None = None,
        learnt: Ints | None = None,
    ) -> None:
        self.settings = settings
        self.fingerprint = self.dealt_on = fingerprint(settings)
        cached = cached_pairs(settings, self.fingerprint)
        self.table, self.skipped, self.warnings = cached.table, cached.skipped, cached.warnings
        self.length: Ints = self.table["length"].to_numpy()
        self.conversation: Ints = self.table["conversation_number"].to_numpy()
        self.speaker: Ints = self.table["speaker_number"].to_numpy()
        self.listener: Ints = self.table["listener_number"].to_numpy()
        self.family = cached.originals[self.conversation]
        self.unit = self.speaker if settings.split == "speaker" else self.conversation

        self._split: pa.Table | None = None
        if trained_on and (
            trained_on["corpus"] != self.fingerprint or _read_otherwise(trained_on, cached)
        ):
            self._restore_split(trained_on)
        if self._split is None:
            self.part = self._given_parts()
        self._skip_repeats()
        # Before version 3 of a checkpoint, a style could be one person's.
        self.fewest_people = trained_on.get("fewest_people", 1) if trained_on else FEWEST_IN_A_GROUP
        self._group_values(any(".." in code for code in (trained_on or {}).get("styles", ())))
        if self._split is None:
            self._divide(trained_on, read_anew=bool(cached.choices or cached.skipped[NOTE]))
        self._test = self._test_digest()
        if learnt is not None:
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
        chunks, order = self.table[column].chunks, np.argsort(rows, kind="stable")
        starts = np.cumsum([0, *map(len, chunks)])
        wanted = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
        texts = np.empty(len(rows), object)
        texts[order] = [
            text
            for chunk, start, indices in zip(chunks, starts, wanted, strict=False)
            for text in chunk.take(indices - start).to_pylist()
        ]
        return list(texts)

    def split(self) -> pa.Table:
        """Each conversation's part, or each speaker's if the split is by speaker."""
        return self.parts_in_use() if self._split is None else self._split

    def parts_in_use(self) -> pa.Table:
        """The `split`, without what is left out because a model has learnt it."""
        rows, column = self.rows(), self.unit_name
        rows = rows[np.unique(getattr(self, column)[rows], return_index=True)[1]]
        parts = pa.array(PARTS).take(self.part[rows])
        return pa.table({column: self.text(rows, column), "part": parts})

    def identity(self) -> dict[str, Any]:
        """Which corpus this is, and its split as the bytes of a Parquet file."""
        pq.write_table(self.split(), file := pa.BufferOutputStream(), compression="zstd")
        kept = {"test": self._test, "split": file.getvalue(), "fewest_people": self.fewest_people}
        return {"corpus": self.fingerprint, "readers": READERS, **kept}

    def content(self, rows: Ints) -> tuple[Ints, Ints]:
        """Know some pairs' talk by its words: each person's longest pair in each conversation.

        Returns those pairs' rows, and a hash of each.
        """
        role = self.conversation[rows].astype(np.int64) << 32 | self.speaker[rows]
        order = np.lexsort((-self.length[rows], role))
        longest = rows[order[np.unique(role[order], return_index=True)[1]]]
        hashes = self.table["digest"].to_numpy()[longest]  # which a posted pair has already
        spoken = longest[hashes == 0]
        texts = (self.text(spoken, column) for column in ("post", "reply"))
        hashes[hashes == 0] = list(map(pair_digest, *texts))
        return longest, hashes

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator of its own for each purpose, so that no step changes another's result."""
        return np.random.default_rng([self.settings.seed, *repr(purpose).encode()])

    def _skip_learnt(self, learnt: Ints) -> None:
        held_out = self.rows(VAL, TEST)
        rows, hashes = self.content(held_out)
        if len(units := np.unique(self.unit[rows[np.isin(hashes, learnt)]])):
            log.warning(
                f"The model was trained on {len(units):,} of the held-out {self.unit_name}s, so "
                "they aren't scored."
            )
            self._split = self.split()  # a kit knows the corpus by the whole split
            self._skip(held_out[np.isin(self.unit[held_out], units)], "pair that the model learnt")

    def _test_digest(self) -> str:
        return sha256(self.rows(TEST).tobytes()).hexdigest()

    def _divide(self, trained_on: Mapping[str, Any] | None, read_anew: bool) -> None:
        """Give each pair its part, and no two copies different ones.

        A run from before copies were looked for keeps the split that it was trained with.
        """
        before = self.part.copy(), self.skipped.copy(), self.unit
        rows = self.rows()
        if can_keep_together(self.family[rows], self.conversation[rows]):
            self._keep_copies_together()
        self._deal()
        if not trained_on or trained_on["corpus"] != self.fingerprint:
            return
        if self._test_digest() != trained_on["test"]:
            self.part, self.skipped, self.unit = before
            self._deal()
        if self._test_digest() == trained_on["test"]:
            return
        if not read_anew or "split" in trained_on:
            raise SociolectError(
                "data.split or data.seed differs from the checkpoint's, so it was trained on some "
                "of these test replies. Use the run's own config.yaml."
            )
        log.warning(
            "The checkpoint is too old to hold its split, and this corpus is now read in another "
            "way. If it was trained on some of these test replies, the scores are too high."
        )

    def _deal(self) -> None:
        if self.settings.split != "given":
            kept = self.rows()
            stratum = self.speaker_value * len(self.values)
            stratum += 0 if self.settings.split == "speaker" else self.listener_value
            random = self.random("split")
            self.part[kept] = deal(self.unit[kept], stratum[kept], SEVENTY_TEN_TWENTY, random)

    def _keep_copies_together(self) -> None:
        """Deal copies as one conversation or, where conversations aren't dealt, leave some out."""
        if self.settings.split == "speaker":
            self._skip(np.setdiff1d(self.rows(), self.evidence.without_copies(self.rows())), _COPY)
            return
        self.unit = self.family
        if self.settings.split == "given":  # the held-out parts stay as their makers gave them
            self._skip(copies_of_held_out(self.family, self.part), _COPY)

    def _restore_split(self, trained_on: Mapping[str, Any]) -> None:
        """Give each pair of a changed corpus the part that it had in training, if any had one."""
        if "split" not in trained_on:
            return
        split = pq.read_table(pa.BufferReader(trained_on["split"]))
        unit = split.column_names[0]
        place = pc.index_in(self.table[unit], split[unit].combine_chunks()).fill_null(-1).to_numpy()
        if (place < 0).all():
            log.warning(f"No {unit} here is named in the run's split, so this is another corpus.")
            return
        self._split, self.dealt_on = split, trained_on["corpus"]
        parts = pc.index_in(split["part"], pa.array(PARTS)).to_numpy()
        self.part = parts[place].astype(np.int64)
        self._skip(np.flatnonzero(place < 0), f"pair of a {unit} that the run's split lacks")
        new = len(pc.unique(self.table[unit].filter(place < 0)))
        gone = len(split) - len(np.unique(place[place >= 0]))
        if new or gone:
            log.warning(
                f"The corpus has changed, and the run keeps its split: {new:,} other {unit}s are "
                f"left out, and {gone:,} of its own are missing."
            )

    def _numbered(self, *columns: str) -> tuple[list[str], list[Ints]]:
        """The distinct strings of these columns, and each column as places among them."""
        chunks = [chunk for column in columns for chunk in self.table[column].chunks]
        encoded = pa.chunked_array(chunks).dictionary_encode().chunks
        numbers = np.concatenate([chunk.indices.to_numpy() for chunk in encoded])
        return encoded[-1].dictionary.to_pylist(), np.split(numbers, len(columns))

    def _skip(self, rows: Ints, reason: str) -> None:
        self.skipped += Counter({reason: int((self.part[rows] >= 0).sum())})
        self.part[rows] = -1

    def _given_parts(self) -> Ints:
        if self.settings.split != "given":
            return np.zeros(len(self.table), np.int64)
        names, (given,) = self._numbered("part")
        self.part = np.zeros(len(given), np.int64)
        for index, name in enumerate(names):
            rows = np.flatnonzero(given == index)
            if name in PARTS:
                self.part[rows] = PARTS.index(name)
            else:
                self._skip(rows, f'pair in the part "{name}"' if name else "pair in no part")
        if absent := [PARTS[part] for part in (TRAIN, TEST) if part not in self.part]:
            raise SociolectError(
                f"data.split is given, but {self.settings.corpus} has no {absent[0]} part. "
                'Name the parts in a "split" column or in the file names, or split by conversation.'
            )
        return self.part

    def _skip_repeats(self) -> None:
        digest = self.table["digest"].to_numpy()
        for part in range(len(PARTS)):  # all are in one part, unless the corpus divides them
            rows = np.flatnonzero((self.part == part) & (digest != 0))
            first = np.unique(digest[rows], return_index=True)[1]
            self._skip(np.delete(rows, first), "repeated pair")

    def _group_values(self, was_cut: bool) -> None:
        """Find the attribute's groups. Codes that `was_cut` for a stored run are cut again."""
        settings = self.settings
        attribute, least = settings.attribute, settings.min_conversations
        written, sides = self._numbered("speaker_value", "listener_value")
        person = np.concatenate([self.speaker, self.listener])
        value = np.concatenate(sides)
        quantity = settings.quantity
        if quantity is None:
            quantity = settings.groups > 2 or is_quantity(attribute, written)
        quantity = was_cut or (quantity and attribute != "gender")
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
        a_group = distinct(value[used], person[used], len(names)) >= self.fewest_people
        if (common & a_group).sum() >= 2 and (alone := common & ~a_group).any():
            log.warning(
                f"Dropped {counted(int(alone.sum()), 'value')} of {attribute} that under "
                f"{self.fewest_people} people have."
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
