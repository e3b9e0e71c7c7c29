"""Split a corpus into training, validation and test, and record what a model was trained on."""
