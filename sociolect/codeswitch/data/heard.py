"""Recognise a model's own conversations by their words, and refuse talk in other languages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from sociolect.corpora import Conversation
from sociolect.corpora.copies import Sketches, families, signatures
from sociolect.corpora.files import PARTS
from sociolect.corpora.languages import (
    language_among,
    language_counts,
    languages_used,
    names_a_language,
)
from sociolect.errors import SociolectError, listed
from sociolect.tagging.frequencies import plain_form, public_frequencies

Split = dict[str, list[str]]  # the names of the conversations in each part

_HEARD, _MOST_FOREIGN = 0.05, 0.2  # shares of the tagged words
# The English and Spanish lists lack 1% to 3% of a Miami transcript's words, half of a Siarad
# one's, and a third or more of French, German or Portuguese text.
_MOST_UNLISTED, _FEWEST_WORDS = 0.3, 50


class Recognised(NamedTuple):
    """A corpus's conversations that a model's corpus had, by the names that they have now.

    Attributes:
        split: The parts that they had.
        learnt: Those that the model was trained on, and their copies.
    """

    split: Split
    learnt: set[str]


@dataclass(frozen=True)
class Heard:
    """A checkpoint's record of its corpus. Before version 3 it had only the names.

    Attributes:
        names: The split. An export has none.
        content: Each part's `signatures`. Those of `train` include any earlier model's.
        languages: Those with a fair share of the training words.
    """

    names: Split = field(default_factory=dict)
    content: Mapping[str, Sketches] = field(default_factory=dict)
    languages: Sequence[str] = ()

    @classmethod
    def of(cls, talks: Mapping[str, Conversation], split: Split, earlier: "Heard") -> Self:
        """Describe a split corpus, which a model goes on to learn after an earlier one."""
        content = {part: signatures(talks[name] for name in split[part]) for part in PARTS}
        if earlier.content:
            content["train"] = np.concatenate([content["train"], earlier.content["train"]])
        counts = language_counts(talks[name] for name in split["train"])
        common = Counter({tag: n for tag, n in counts.items() if n >= _HEARD * counts.total()})
        # Sorted, so that their order tells nothing of the names.
        unique = {part: np.unique(own, axis=0) for part, own in content.items()}
        return cls(split, unique, languages_used(common))

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Read the record in a DataModule's state."""
        names = state.get("split") or ({"train": own} if (own := state["trained_on"]) else {})
        content = {part: rows.numpy() for part, rows in state.get("content", {}).items()}
        return cls(names, content, state.get("languages_heard", ()))

    def describe(self) -> dict[str, Any]:
        """The entries of a DataModule's state."""
        content = {part: torch.from_numpy(rows) for part, rows in self.content.items()}
        known = {"content": content, "languages_heard": list(self.languages)} if content else {}
        return {"split": self.names or None, "trained_on": self.names.get("train", []), **known}

    def recognise(self, talks: Mapping[str, Conversation]) -> Recognised:
        """Find its conversations in a corpus. Where two have the same words, the name decides."""
        if not self.content:
            return Recognised(self.names, set(self.names.get("train", ())))
        known = [self.content[part] for part in PARTS]
        numbers = iter(families(np.concatenate([*known, signatures(talks.values())])).tolist())
        parts_of: dict[int, list[str]] = defaultdict(list)
        for part, rows in zip(PARTS, known, strict=True):
            for _ in rows:
                parts_of[next(numbers)].append(part)
        family = dict(zip(talks, numbers, strict=True))

        named = {name: part for part, names in self.names.items() for name in names}
        found = {n: p for n, p in named.items() if n in talks and p in parts_of[family[n]]}
        claimed = {family[name] for name in found}
        for name, own in family.items():
            if own not in claimed and parts_of[own]:
                found[name] = parts_of[own][0]
        split = {part: [name for name in found if found[name] == part] for part in PARTS}
        return Recognised(split, {n for n, own in family.items() if "train" in parts_of[own]})


def check_languages(
    talks: Iterable[Conversation], pair: Sequence[str], heard: Sequence[str] = ()
) -> None:
    """Refuse talk that is largely in other languages than a model's.

    Tags tell, where both they and the model name real languages. Otherwise the words do, if there
    are public lists of the model's languages.
    """
    talks, known = list(talks), (*pair, *heard)
    counts = language_counts(talks)
    real = Counter({tag: count for tag, count in counts.items() if names_a_language(tag)})
    foreign = Counter({tag: n for tag, n in real.items() if not language_among(tag, known)})
    if all(map(names_a_language, pair)) and foreign.total() > _MOST_FOREIGN * counts.total():
        share, names = foreign.total() / counts.total(), listed(languages_used(foreign))
        raise _foreign(f"{share:.0%} of the words are tagged {names}", pair)

    unchecked = (talk for talk in talks if talk.unmarked or not real)
    words = Counter(w for talk in unchecked for said in talk.utterances for w in said.words)
    if words.total() < _FEWEST_WORDS:
        return
    if not (
        (lists := [public_frequencies(language, "small") for language in known]) and all(lists)
    ):
        return
    unlisted = sum(
        count
        for word, count in words.items()
        if not any(own and own.share(plain_form(word)) for own in lists)
    )
    if (share := unlisted / words.total()) > _MOST_UNLISTED:
        raise _foreign(f"{share:.0%} of the words are in no list of its languages", pair)


def _foreign(reason: str, pair: Sequence[str]) -> SociolectError:
    return SociolectError(
        f"this model knows {' and '.join(pair)}, and {reason}. On other languages it does no "
        "better than chance. Train one on this talk: sociolect init CORPUS writes the recipes."
    )
