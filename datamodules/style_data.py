"""The base class of the style classifiers' and the generator's DataModules."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datamodules.sharded import ShardedData, scored_part
from sociolect.arrays import Ints
from sociolect.errors import SociolectError, listed
from sociolect.results.evidence import About, interval_warnings
from sociolect.style.cache import fingerprint
from sociolect.style.replies import TEST, TRAIN, VAL, Replies
from sociolect.style.schemes import Style, build_scheme, kind_of, style_warnings
from sociolect.style.settings import PairSettings, SchemeName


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
        self._state: dict[str, Any] = {}
        self._inherited: Tensor | None = None  # the content that an earlier model was trained on

    def read_replies(self) -> None:
        """Read the corpus, or its cache, and label it. A subclass goes on to make its examples."""
        state = self._state
        stored = state | {"split": state["split"].numpy()} if "split" in state else state
        changed = state and state["corpus"] != fingerprint(self.settings)
        learnt = state.get("content") if changed else self._inherited
        self.replies = Replies(self.settings, stored, None if learnt is None else learnt.numpy())
        self.scheme = build_scheme(self.replies, self.kind)
        self.styles = self.scheme.styles
        check_styles([style.code for style in self.styles], state.get("styles"))

    def state_dict(self) -> dict[str, Any]:
        """Which corpus, split and styles the model is trained on."""
        if self.styles and "split" not in self._state:
            identity = self.replies.identity()
            identity["split"] = torch.from_numpy(np.array(identity["split"]).view(np.uint8))
            self._state = identity | {"styles": [style.code for style in self.styles]}
        if self.styles and "content" not in self._state:
            learnt, held_out = (
                self.replies.content(self.replies.rows(*parts))[1]
                for parts in ([TRAIN], [VAL, TEST])
            )
            own = torch.from_numpy(np.setdiff1d(learnt, held_out))  # some pairs are commonplace
            every = own if self._inherited is None else torch.cat([own, self._inherited])
            self._state |= {"content": every.unique(), "inherited": self._inherited}
        return self._state

    def exported_state(self) -> dict[str, Any]:
        """Only the hashes of what it was trained on: the model holds all that it needs."""
        return {name: own for name, own in self._state.items() if name == "content"}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Hold out nothing that another model was trained on."""
        self._inherited = state.get("content")

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Keep a checkpoint's split, and refuse other styles than its own."""
        self._state, self._inherited = state_dict, state_dict.get("inherited")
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
