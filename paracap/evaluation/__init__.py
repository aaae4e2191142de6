"""Judging predictions: `score`, `compare`, their tables, and blind ratings."""
