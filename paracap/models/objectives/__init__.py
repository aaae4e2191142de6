"""First-phase objectives that bring networks of their own, or cut the paragraphs up."""
