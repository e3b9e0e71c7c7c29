"""LightningModules: each wraps a plain network from a topic package."""

from lightning_modules.stream_predictor import StreamPredictor
from lightning_modules.style_classifier import StyleClassifier
from lightning_modules.style_generator import StyleGenerator
from lightning_modules.window_predictor import WindowPredictor

__all__ = ["StreamPredictor", "StyleClassifier", "StyleGenerator", "WindowPredictor"]
