"""Sentences, words, part-of-speech tags and the vocabulary. Nothing here imports torch."""
