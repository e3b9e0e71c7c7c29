"""The LightningDataModules, which read a corpus and turn it into batches."""

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.label_windows import LabelWindows
from datamodules.prompted_data import PromptedData
from datamodules.sharded import ShardedData
from datamodules.style_documents import StyleDocuments
from datamodules.style_pairs import StylePairs
from datamodules.switch_data import SwitchData
from datamodules.switch_streams import SwitchHistories, SwitchStreams
from datamodules.switch_windows import SwitchWindows
from sociolect.prediction.windows import WindowBatch

__all__ = [
    "EvaluationBatches",
    "LabelWindows",
    "PromptedData",
    "ShardedData",
    "StyleDocuments",
    "StylePairs",
    "SwitchData",
    "SwitchHistories",
    "SwitchStreams",
    "SwitchWindows",
    "TrainingBatches",
    "WindowBatch",
    "by_length",
]
