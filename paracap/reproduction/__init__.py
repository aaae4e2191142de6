"""`reproduce`: tables of runs, the papers' and the user's own, from a store to rows, claims and figures."""
