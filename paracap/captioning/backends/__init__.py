"""What writes the text: a checkpoint, a model of transformers, or a server."""
