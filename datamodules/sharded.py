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
        construction: The class path and the constructor's arguments, or None if a YAML config
            could not hold them.
        corpus_settings: The arguments that reveal the user's corpus, each with the neutral value
            that a published model stores in its place.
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
        """Return a hash that changes when the data does, or None if the subclass defines none.

        It must work before `setup`.
        """
        return None

    def split_table(self) -> Mapping[str, list[str]] | None:
        """Return the columns of `split.csv`, which records what is in train, val and test, or None.

        It is called after `setup("fit")`.
        """
        return None

    def warnings(self, stage: str) -> list[str]:
        """Return a sentence for each reason to doubt the scores of a Lightning stage.

        It is called after the `setup` of that stage, such as `validate` or `test`.
        """
        return []

    def support(self, stage: str) -> dict[str, int]:
        """Count the distinct `speakers` and `conversations` in the validation or the test data.

        `stage` is `validate` or `test`. The base class returns no counts.
        """
        return {}

    def about(self, stage: str) -> DataDescription | None:
        """Return a report's description of the corpus and of its validation or test examples.

        `stage` is `validate` or `test`. The base class returns None, for no description.
        """
        return None

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Prepare to fine-tune a model, by keeping its training data out of validation and test.

        It is called before `setup` when the setting `init_from` names that model. `state` is the
        DataModule state in its checkpoint.
        """

    def exported_state(self) -> dict[str, Any]:
        """Return the entries of `state_dict` that prediction needs and that are safe to publish."""
        return self.state_dict()


def require_datamodule(data: object, data_class: type[Data], needed_by: object) -> Data:
    """Return the DataModule `data`, or raise if it is not an instance of `data_class`.

    `needed_by` is the model or the callback that needs that class, and is named in the error.
    """
    if not isinstance(data, data_class):
        class_path = data_class.__name__
        if data_class.__module__.startswith("datamodules."):
            class_path = f"datamodules.{class_path}"
        raise SociolectError(
            f"for a {type(needed_by).__name__}, data must be {class_path}, "
            f"not {type(data).__name__}."
        )
    return data


def require_trainer_datamodule(trainer: Trainer, data_class: type[Data], needed_by: object) -> Data:
    """Return a trainer's DataModule, or raise if it is not an instance of `data_class`.

    `needed_by` is the model or the callback that needs that class, and is named in the error.
    """
    return require_datamodule(getattr(trainer, "datamodule", None), data_class, needed_by)


def missing_trainer_error(data: ShardedData) -> SociolectError:
    """Return the error for a DataModule that needs its model to make batches but has no Trainer."""
    return SociolectError(
        f"a {type(data).__name__} needs its model to make these batches, and so a Trainer. "
        "Pass it as datamodule= to fit, validate, test or predict."
    )


def scored_split_name(stage: str) -> str:
    """Return the name of the split that a stage scores: "val" for `validate`, otherwise "test"."""
    return "val" if stage == "validate" else "test"
