"""The base class of every DataModule."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from lightning import LightningDataModule, Trainer

from sociolect.corpora.reading import CorpusSettings
from sociolect.errors import SociolectError
from sociolect.results.evidence import About
from sociolect.runs.recipes import construction_of

Data = TypeVar("Data")


class ShardedData(LightningDataModule):
    """Data that a checkpoint can describe, and that a run can record.

    A subclass's loaders are `TrainingBatches` and `EvaluationBatches`. It may give a `fingerprint`
    and a `split_table`. A run calls `load_state_dict` before `setup`, and a plain Trainer after.

    Attributes:
        construction: The class and the arguments that it was made with, if they can be stored.
        corpus_settings: What an export has in place of the arguments that tell of the corpus.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = vars(CorpusSettings(corpus=""))
    construction: dict[str, Any] | None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Record the arguments, so that a checkpoint can make the same again."""
        instance = super().__new__(cls)
        instance.construction = construction_of(cls, arguments, keywords)
        return instance

    @property
    def fingerprint(self) -> str | None:
        """Text that changes when the data does. It doesn't need `setup`."""
        return None

    def split_table(self) -> Mapping[str, list[str]] | None:
        """The columns of a run's `split.csv`, once the data is set up for `fit`."""
        return None

    def warnings(self, stage: str) -> list[str]:
        """A sentence for each reason to doubt a stage's scores, once the data is set up for it."""
        return []

    def support(self, stage: str) -> dict[str, int]:
        """How many `speakers` and `conversations` the stage `validate` or `test` scores."""
        return {}

    def about(self, stage: str) -> About | None:
        """Describe the corpus, and the rows that `validate` or `test` scores, for a report."""
        return None

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Before `setup`, see in a model's state what it was trained on, to hold out none."""

    def exported_state(self) -> dict[str, Any]:
        """As much of `state_dict` as a model needs to predict, and may be published."""
        return self.state_dict()


def require_data(data: object, kind: type[Data], user: object) -> Data:
    """A DataModule, once it is known to be of the class that a model or a callback needs."""
    if not isinstance(data, kind):
        package = "datamodules." if kind.__module__.startswith("datamodules.") else ""
        raise SociolectError(
            f"for a {type(user).__name__}, data must be {package}{kind.__name__}, "
            f"not {type(data).__name__}."
        )
    return data


def data_of(trainer: Trainer, kind: type[Data], user: object) -> Data:
    """A trainer's DataModule, for a model or a callback that needs it to be of some class."""
    return require_data(getattr(trainer, "datamodule", None), kind, user)


def without_a_trainer(data: object) -> SociolectError:
    """The error for a loader that needs its model, and is asked for outside a Trainer."""
    return SociolectError(
        f"a {type(data).__name__} needs its model to make these batches, and so a Trainer. "
        "Pass it as datamodule= to fit, validate, test or predict."
    )


def scored_part(stage: str) -> str:
    """Name the part whose scores a stage gives or, for a fit, leads up to."""
    return "val" if stage == "validate" else "test"
