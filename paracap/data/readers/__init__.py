"""Users' files: annotations, splits, ids and word lists."""
