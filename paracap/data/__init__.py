"""What a model is fed: the store, its batches, and the files that it is made from."""
