"""Use a trained model outside a trainer, to predict switches live or to hold a conversation."""
