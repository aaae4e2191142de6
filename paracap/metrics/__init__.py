"""Scorers on NumPy, and thin torchmetrics classes over them."""
