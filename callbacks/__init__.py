"""The Lightning callbacks that write, score and log what a model predicts."""

from callbacks.agreement import PhraseAgreement
from callbacks.labels import LabelWriter
from callbacks.results import ResultsCallback, results_folder
from callbacks.styles import ReplyScores, ReplyWriter, StyleWriter
from callbacks.switches import (
    HistoryFamilies,
    SwitchBreakdown,
    SwitchExamples,
    SwitchWriter,
)

__all__ = [
    "HistoryFamilies",
    "LabelWriter",
    "PhraseAgreement",
    "ReplyScores",
    "ReplyWriter",
    "ResultsCallback",
    "StyleWriter",
    "SwitchBreakdown",
    "SwitchExamples",
    "SwitchWriter",
    "results_folder",
]
