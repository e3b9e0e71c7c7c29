"""The base class of the style classifiers' and the generator's DataModules."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from datamodules.sharded import ShardedData, scored_part
from sociolect.arrays import Ints
from sociolect.errors import SociolectError, listed
from sociolect.formats import IN_A_CHECKPOINT, STYLE_STATE
from sociolect.results.evidence import About, interval_warnings
from sociolect.style.cache import fingerprint
from sociolect.style.replies import TEST, TRAIN, VAL, Replies, SplitRules, StoredSplit
from sociolect.style.schemes import Style, build_scheme, kind_of, style_warnings
from sociolect.style.settings import PairSettings, SchemeName

_NO_STATE: dict[str, Any] = {
    "corpus": None,  # its fingerprint
    "split": None,  # the bytes of a Parquet file
    "rules": {},
    "styles": [],
    "content": None,  # hashes of what the model was trained on
    "inherited": None,  # those of the model that it started from
}


class StyleData(ShardedData):
    """Reads a corpus's replies, labels them by a scheme, and keeps the split that training used.

    Attributes:
        styles: The scheme's styles, once the data is set up.
    """

    def __init__(self, settings: PairSettings, scheme: SchemeName) -> None:
        super().__init__()
        self.settings = settings
        self.kind = kind_of(scheme)
        self.styles: list[Style] = []
        self._state: dict[str, Any] = STYLE_STATE.stamped(_NO_STATE)

    def read_replies(self) -> None:
        """Read the corpus, or its cache, and label it. A subclass goes on to make its examples."""
        state = self._state
        same_corpus = state["corpus"] == fingerprint(self.settings)
        learnt = state["inherited"] if same_corpus or state["content"] is None else state["content"]
        self.replies = Replies(
            self.settings,
            stored=self._stored_split(),
            learnt=None if learnt is None else learnt.numpy(),
            rules=SplitRules(**state["rules"])
            if state["corpus"]
            else self._rules_for_a_new_split(),
        )
        if same_corpus and state["split"] is None:
            self._check_test_rows(state["test_digest"])
        self.scheme = build_scheme(self.replies, self.kind)
        self.styles = self.scheme.styles
        check_styles([style.code for style in self.styles], state["styles"])

    def _rules_for_a_new_split(self) -> SplitRules:
        return SplitRules()

    def _stored_split(self) -> StoredSplit | None:
        if self._state["split"] is None:
            return None
        table = pq.read_table(pa.BufferReader(self._state["split"].numpy()))
        return StoredSplit(self._state["corpus"], table)

    def _check_test_rows(self, test_digest: str) -> None:
        """For a model that has only a digest of its test rows, see that the split gave the same."""
        if self.replies.test_digest() != test_digest:
            self.replies.warnings.append(
                "The checkpoint is too old to hold its split, and these settings give another. If "
                "it was trained on some of these test replies, the scores are too high."
            )

    def state_dict(self) -> dict[str, Any]:
        """Which corpus, split and styles the model is trained on."""
        if self.styles and self._state["split"] is None:
            file = pa.BufferOutputStream()
            pq.write_table(self.replies.split(), file, compression="zstd")
            self._state |= {
                "corpus": self.replies.fingerprint,
                "split": torch.from_numpy(np.array(file.getvalue()).view(np.uint8)),
                "rules": self.replies.rules._asdict(),
                "styles": [style.code for style in self.styles],
            }
        if self.styles and self._state["content"] is None:
            self._state["content"] = self._training_content()
        return self._state

    def _training_content(self) -> Tensor:
        """Hash what this model and any before it are trained on, but no commonplace pair."""
        _, training = self.replies.content(self.replies.rows(TRAIN))
        _, held_out = self.replies.content(self.replies.rows(VAL, TEST))
        hashes = [torch.from_numpy(np.setdiff1d(training, held_out))]
        if self._state["inherited"] is not None:
            hashes.append(self._state["inherited"])
        content: Tensor = torch.cat(hashes).unique()
        return content

    def exported_state(self) -> dict[str, Any]:
        """Only the hashes of what it was trained on: the model holds all that it needs."""
        return STYLE_STATE.stamped(_NO_STATE | {"content": self.state_dict()["content"]})

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Exclude the source model's training data from validation and test."""
        self._state["inherited"] = STYLE_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)["content"]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Keep a checkpoint's split, and refuse other styles than its own."""
        self._state = STYLE_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        if self.styles:
            self.read_replies()

    @property
    def fingerprint(self) -> str:
        """A digest of the files' content, and of how they are read."""
        return self.replies.fingerprint if self.styles else fingerprint(self.settings)

    def warnings(self, stage: str) -> list[str]:
        """Says if too few people or conversations are behind a style, or if styles were lost."""
        if stage == "predict" or not self.styles:
            return []
        sizes = np.bincount(self.replies.unit[self.scored_rows(stage)])
        few = interval_warnings(sizes, scored_part(stage), self.replies.unit_name)
        return style_warnings(self.replies, [self.scheme]) + few

    def support(self, stage: str) -> dict[str, int]:
        """How many speakers, listeners and conversations a stage scores."""
        return self.replies.evidence.support(self.scored_rows(stage))

    def about(self, stage: str) -> About:
        """The corpus and its split, and the people whose replies are scored."""
        return self.replies.about(self.scored_rows(stage), scored_part(stage))

    def scored_rows(self, stage: str) -> Ints:
        """The pairs that `validate` or `test` scores."""
        return self.scheme.rows(self.replies, VAL if stage == "validate" else TEST)

    def split_table(self) -> Mapping[str, list[str]]:
        """Each conversation's part, or each speaker's if the split is by speaker."""
        return dict(self.replies.parts_in_use().to_pydict())


def check_styles(given: list[str], trained: list[str] | None) -> None:
    """Refuse data whose styles, by their codes, aren't those that a model was trained on."""
    if given and trained and given != trained:
        raise SociolectError(
            f"data.scheme gives the styles {listed(given)}, "
            f"but the checkpoint has {listed(trained)}."
        )
