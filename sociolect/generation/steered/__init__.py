"""Any causal language model as a generator: steered by word counts, with adapters, or both."""
