"""A Turing test: blind sheets for raters, and the tally of the filled ones."""
