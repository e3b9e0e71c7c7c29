"""The listener-identity paper's generator: a GPT with attention routing."""
