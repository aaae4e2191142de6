"""The one door to pretrained weights."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"  # docs/pretrained.md has the measurements behind this.
