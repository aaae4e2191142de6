"""The tuned paths. Each has a plain twin, which tests hold it to."""
