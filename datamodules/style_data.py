"""The base class of the DataModules of the style classifiers and the generators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from datamodules.sharded import ShardedData, scored_split_name
from sociolect.arrays import Ints
from sociolect.errors import SociolectError, format_list
from sociolect.formats import IN_A_CHECKPOINT, STYLE_STATE
from sociolect.results.evidence import DataDescription, interval_warnings
from sociolect.style.cache import fingerprint
from sociolect.style.replies import TEST, TRAIN, VAL, Replies, SplitRules, StoredSplit
from sociolect.style.schemes import Style, build_scheme, scheme_kind, style_warnings
from sociolect.style.settings import PairSettings, SchemeName

# What a checkpoint stores about the data, as it is before any training.
_EMPTY_STATE: dict[str, Any] = {
    "corpus": None,  # the corpus's fingerprint
    "split": None,  # a table of the split, as the bytes of a Parquet file
    "test_digest": None,  # without that table, a digest by which to check a rebuilt test part
    "rules": {},  # the fields of `SplitRules`
    "styles": [],  # the styles' codes
    "content": None,  # hashes of the pairs that the model was trained on
    "inherited": None,  # the same hashes for the model that it started from
}


class StyleData(ShardedData):
    """Reads a corpus's replies, labels each with a style, and keeps the split that training used.

    A style is a category of who speaks to whom, such as woman to man.

    Attributes:
        styles: The styles to tell apart. The list is empty until the data is set up.
    """

    def __init__(self, settings: PairSettings, scheme: SchemeName) -> None:
        super().__init__()
        self.settings = settings
        self._scheme_kind = scheme_kind(scheme)
        self.styles: list[Style] = []
        self._state: dict[str, Any] = STYLE_STATE.stamped(_EMPTY_STATE)

    def read_replies(self) -> None:
        """Load the corpus's replies, divide them into train, val and test, and label their styles.

        A style is a category of who speaks to whom, such as woman to man. The replies come from a
        cache if there is one. A subclass extends this to make its examples.
        """
        state = self._state
        is_training_corpus = state["corpus"] == fingerprint(self.settings)
        # Post-reply pairs with `training_hashes` must stay out of val and test. `content` has the
        # hashes of this model's training pairs, and `inherited` those of the model that it was
        # fine-tuned from. On the model's own corpus, its stored split already covers `content`.
        if is_training_corpus or state["content"] is None:
            training_hashes = state["inherited"]
        else:
            training_hashes = state["content"]
        rules = SplitRules(**state["rules"]) if state["corpus"] else self._rules_for_a_new_split()
        self.replies = Replies(
            self.settings,
            stored=self._stored_split(),
            training_hashes=None if training_hashes is None else training_hashes.numpy(),
            rules=rules,
        )
        if is_training_corpus and state["test_digest"]:
            self._warn_if_test_rows_differ(state["test_digest"])
        self.scheme = build_scheme(self.replies, self._scheme_kind)
        self.styles = self.scheme.styles
        check_same_styles([style.code for style in self.styles], state["styles"])

    def _rules_for_a_new_split(self) -> SplitRules:
        return SplitRules()

    def _stored_split(self) -> StoredSplit | None:
        """Return the train, val and test split that a restored checkpoint stores, or else None."""
        if self._state["split"] is None:
            return None
        table = pq.read_table(pa.BufferReader(self._state["split"].numpy()))
        return StoredSplit(self._state["corpus"], table)

    def _warn_if_test_rows_differ(self, test_digest: str) -> None:
        """Warn if the rebuilt test split differs from the one that a checkpoint was made with.

        An old checkpoint stores only `test_digest`, a hash of its test split, and not the split
        itself.
        """
        if self.replies.test_digest() != test_digest:
            self.replies.warnings.append(
                "The checkpoint is too old to hold its split, and these settings give another. If "
                "it was trained on some of these test replies, the scores are too high."
            )

    def state_dict(self) -> dict[str, Any]:
        """Return a record of the corpus, the split and the styles that the model is trained on."""
        if self.styles and self._state["split"] is None:
            parquet = pa.BufferOutputStream()
            pq.write_table(self.replies.split(), parquet, compression="zstd")
            self._state |= {
                "corpus": self.replies.fingerprint,
                "split": torch.from_numpy(np.array(parquet.getvalue()).view(np.uint8)),
                "test_digest": None,
                "rules": self.replies.rules._asdict(),
                "styles": [style.code for style in self.styles],
            }
        if self.styles and self._state["content"] is None:
            self._state["content"] = self._hash_training_pairs()
        return self._state

    def _hash_training_pairs(self) -> Tensor:
        """Return hashes of the post-reply pairs that this model, or one it started from, trains on.

        A pair that also occurs in validation or test is a stock phrase, and is left out.
        """
        _, training_hashes = self.replies.content_hashes(self.replies.rows(TRAIN))
        _, held_out_hashes = self.replies.content_hashes(self.replies.rows(VAL, TEST))
        hashes = [torch.from_numpy(np.setdiff1d(training_hashes, held_out_hashes))]
        if self._state["inherited"] is not None:
            hashes.append(self._state["inherited"])
        unique_hashes: Tensor = torch.cat(hashes).unique()
        return unique_hashes

    def exported_state(self) -> dict[str, Any]:
        """Return the state to publish: only hashes of the post-reply pairs that were trained on.

        The model itself needs no state from its DataModule.
        """
        return STYLE_STATE.stamped(_EMPTY_STATE | {"content": self.state_dict()["content"]})

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Prepare to fine-tune a model, by keeping its training data out of validation and test.

        `state` is the DataModule state in that model's checkpoint.
        """
        self._state["inherited"] = STYLE_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)["content"]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore a checkpoint's split, and raise if its styles differ from the data's."""
        self._state = STYLE_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        if self.styles:  # a plain Trainer has called `setup` already
            self.read_replies()

    @property
    def fingerprint(self) -> str:
        """Return a hash of the corpus files' content and of the settings for reading them."""
        return self.replies.fingerprint if self.styles else fingerprint(self.settings)

    def warnings(self, stage: str) -> list[str]:
        """Return warnings about omitted style classes, and about too few people or conversations.

        A style is a category of who speaks to whom, such as woman to man.
        """
        if stage == "predict" or not self.styles:
            return []
        cluster_sizes = np.bincount(self.replies.unit[self.scored_rows(stage)])
        size_warnings = interval_warnings(
            cluster_sizes, scored_split_name(stage), self.replies.split_unit_name
        )
        return style_warnings(self.replies, [self.scheme]) + size_warnings

    def support(self, stage: str) -> dict[str, int]:
        """Count the speakers, listeners and conversations in the validation or the test data."""
        return self.replies.row_sources.support(self.scored_rows(stage))

    def about(self, stage: str) -> DataDescription:
        """Return a report's description of the corpus, its data split and the scored people.

        `stage`, `validate` or `test`, says whether the validation or the test replies were scored.
        """
        return self.replies.describe_data(self.scored_rows(stage), scored_split_name(stage))

    def scored_rows(self, stage: str) -> Ints:
        """Return the row numbers of the post-reply pairs that `validate` or `test` scores."""
        return self.scheme.rows(self.replies, VAL if stage == "validate" else TEST)

    def split_table(self) -> Mapping[str, list[str]]:
        """Return the columns of `split.csv`: train, val or test, by conversation or speaker."""
        return dict(self.replies.usable_split_table().to_pydict())


def check_same_styles(data_codes: list[str], model_codes: list[str] | None) -> None:
    """Raise if the data's style classes differ from those that a model was trained on.

    Each class is given by its code, such as `ff` for woman to woman. Nothing is checked if either
    list is empty or None.
    """
    if data_codes and model_codes and data_codes != model_codes:
        raise SociolectError(
            f"data.scheme gives the styles {format_list(data_codes)}, "
            f"but the checkpoint has {format_list(model_codes)}."
        )
