"""From images to paragraphs, by any backend."""
