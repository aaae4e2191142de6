"""The page of `paracap ui`. Every action is a call of the library."""
