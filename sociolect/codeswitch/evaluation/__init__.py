"""A switch model's predictions, and their scores."""
