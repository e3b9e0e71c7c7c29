"""Generate replies with the attention-routed GPT of Chen, Zheng and Du (2020)."""
