"""Record a switch model's predictions, and score them."""
