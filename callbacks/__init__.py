"""Lightning callbacks that write and log what a model predicts."""

from callbacks.results import ResultsCallback, results_folder
from callbacks.styles import ReplyScores, ReplyWriter, StyleWriter
from callbacks.switches import (
    HistoryFamilies,
    PhraseAgreement,
    SwitchBreakdown,
    SwitchExamples,
    SwitchWriter,
)

__all__ = [
    "HistoryFamilies",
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
