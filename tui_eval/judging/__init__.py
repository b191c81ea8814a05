"""LLM judges: one package, one prompt, one validator, and thin adapters."""
