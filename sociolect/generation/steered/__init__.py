"""Generate replies with any causal language model, steered by word counts, adapters or both."""
