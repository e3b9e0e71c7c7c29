"""The base class of every DataModule, and the checks that a trainer has the right one."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from lightning import LightningDataModule, Trainer

from sociolect.corpora.reading import CorpusSettings
from sociolect.errors import SociolectError
from sociolect.results.evidence import DataDescription
from sociolect.runs.recipes import constructor_settings

Data = TypeVar("Data")


class ShardedData(LightningDataModule):
    """The base class of DataModules whose batches can be divided among distributed processes.

    It records its constructor's arguments, so that a checkpoint can rebuild it and a run can record
    it.

    A subclass's loaders are `TrainingBatches` and `EvaluationBatches`. It may define `fingerprint`
    and `split_table`. A run calls `load_state_dict` before `setup`, and a plain Trainer after it.

    Attributes:
        construction: The class path and the constructor's arguments, or None if a recipe could
            not hold them.
        corpus_settings: The arguments that reveal the user's corpus, each with the neutral value
            that an export stores in its place.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = vars(CorpusSettings(corpus=""))
    construction: dict[str, Any] | None

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        """Record the constructor's arguments, so that a checkpoint can rebuild this DataModule."""
        instance = super().__new__(cls)
        instance.construction = constructor_settings(cls, arguments, keywords)
        return instance

    @property
    def fingerprint(self) -> str | None:
        """Return a digest that changes when the data does. It must work before `setup`."""
        return None

    def split_table(self) -> Mapping[str, list[str]] | None:
        """Return the columns of `split.csv`, which records what is in train, val and test, or None.

        It is called after `setup("fit")`.
        """
        return None

    def warnings(self, stage: str) -> list[str]:
        """Return a sentence for each reason to doubt a stage's scores, after its `setup`."""
        return []

    def support(self, stage: str) -> dict[str, int]:
        """Return the numbers of `speakers` and `conversations` that `validate` or `test` scores."""
        return {}

    def about(self, stage: str) -> DataDescription | None:
        """Describe the corpus, and the rows that `validate` or `test` scores, for a report."""
        return None

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Exclude a source model's training data from validation and test, for `init_from`.

        It is called before `setup`, with the DataModule state in the source model's checkpoint.
        """

    def exported_state(self) -> dict[str, Any]:
        """Return the entries of `state_dict` that prediction needs and that are safe to publish."""
        return self.state_dict()


def require_data(data: object, data_class: type[Data], needed_by: object) -> Data:
    """Return `data`, or raise if it is not of the class that a model or a callback needs."""
    if not isinstance(data, data_class):
        class_path = data_class.__name__
        if data_class.__module__.startswith("datamodules."):
            class_path = f"datamodules.{class_path}"
        raise SociolectError(
            f"for a {type(needed_by).__name__}, data must be {class_path}, "
            f"not {type(data).__name__}."
        )
    return data


def trainer_data(trainer: Trainer, data_class: type[Data], needed_by: object) -> Data:
    """Return a trainer's DataModule, or raise if it is not of the class that is needed."""
    return require_data(getattr(trainer, "datamodule", None), data_class, needed_by)


def missing_trainer_error(data: ShardedData) -> SociolectError:
    """Return the error for a loader that needs its model but is asked for outside a Trainer."""
    return SociolectError(
        f"a {type(data).__name__} needs its model to make these batches, and so a Trainer. "
        "Pass it as datamodule= to fit, validate, test or predict."
    )


def scored_part(stage: str) -> str:
    """Return the name of the split that a stage scores: "val" for `validate`, otherwise "test"."""
    return "val" if stage == "validate" else "test"
