"""The one door to pretrained weights."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"  # docs/truth.md has the measurements behind this.
DEFAULT_DETECTOR = "facebook/detr-resnet-50"
