"""Lightning callbacks that write and log what a model predicts."""

from callbacks.history_families import HistoryFamilies
from callbacks.phrase_agreement import PhraseAgreement
from callbacks.reply_scores import ReplyScores
from callbacks.reply_writer import ReplyWriter
from callbacks.results import ResultsCallback, results_folder
from callbacks.style_writer import StyleWriter
from callbacks.switch_breakdown import SwitchBreakdown
from callbacks.switch_examples import SwitchExamples
from callbacks.switch_writer import SwitchWriter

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
