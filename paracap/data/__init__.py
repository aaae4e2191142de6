"""Readers of users' files, the store, batches and the demo scenes."""
