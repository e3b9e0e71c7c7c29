"""The paper's model, which reads one window of dialogue for each boundary."""
