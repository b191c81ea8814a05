"""JSON Schemas for the files that users write and read. `scripts/generate.py` makes them."""
