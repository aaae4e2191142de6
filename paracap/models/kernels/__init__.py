"""The tuned paths. Each has a plain version, which tests hold it to."""
