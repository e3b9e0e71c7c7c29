"""Statistics of how talk varies between people and occasions. None needs a trained model."""
