"""`prepare`: from users' files to a store."""
