"""The plain words that pages show for the short names that files and settings use."""

from typing import get_args

from sociolect.style.schemes import all_styles
from sociolect.style.settings import Kind

# The paper's codes put the listener first, so `mf (woman to man)` looks like a slip.
STYLE_WORDS = {
    name: style.description
    for kind in get_args(Kind)
    for style in all_styles(kind, ["female", "male"])[0]
    for name in (style.code, str(style))
}
CLASSIFIER_WORDS = {
    "bow": "bag of words",
    "fasttext": "fastText",
    "textcnn": "TextCNN",
    "lstm": "LSTM",
}
CONFUSION_AXES = ("Predicted style", "True style", "Share of the true style's documents")
PWR_AXES = ("Pivots of", "Replies in", "Pivots that the replies use (PWR), %")
