"""The one door to pretrained weights."""
