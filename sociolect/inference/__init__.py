"""Use a trained model outside a trainer: predict switches live, and hold a conversation."""
