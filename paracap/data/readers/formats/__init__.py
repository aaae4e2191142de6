"""Text, JSON and tables as people save them."""
