"""LightningDataModules: from a corpus to batches."""

from datamodules.style_documents import StyleDocuments
from datamodules.style_pairs import StylePairs
from datamodules.switch_streams import SwitchStreams
from datamodules.switch_windows import SwitchWindows

__all__ = ["StyleDocuments", "StylePairs", "SwitchStreams", "SwitchWindows"]
