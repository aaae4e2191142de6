"""The one door to pretrained weights."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"  # docs/results/pretrained.md compares others.
DEFAULT_DETECTOR = "facebook/detr-resnet-50"
