"""The LightningModules, each of which trains and scores a plain network from `sociolect`."""

from lightning_modules.history_predictor import TreePredictor
from lightning_modules.label_predictor import LABELS, LabelPredictor
from lightning_modules.sharded import (
    ANSWERS,
    GUESSES,
    PREDICTIONS,
    Guess,
    ResultName,
    Results,
    ShardedModule,
)
from lightning_modules.steered_generator import SteeredGenerator
from lightning_modules.stream_predictor import StreamPredictor
from lightning_modules.style_classifier import StyleClassifier
from lightning_modules.style_generator import StyleGenerator
from lightning_modules.switch_predictor import SwitchPredictor
from lightning_modules.window_predictor import WindowPredictor
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.generation.reply_model import Answer
from sociolect.labels.predictions import LabelPrediction

__all__ = [
    "ANSWERS",
    "GUESSES",
    "LABELS",
    "PREDICTIONS",
    "Answer",
    "Guess",
    "LabelPrediction",
    "LabelPredictor",
    "Prediction",
    "ResultName",
    "Results",
    "ShardedModule",
    "SteeredGenerator",
    "StreamPredictor",
    "StyleClassifier",
    "StyleGenerator",
    "SwitchPredictor",
    "TreePredictor",
    "WindowPredictor",
]
