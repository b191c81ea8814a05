"""JSON Schemas, generated from the models."""

from pathlib import Path


def schema_text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8")
