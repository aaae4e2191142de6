"""`reproduce`: the papers' tables, from a store to their rows, claims and figures."""
