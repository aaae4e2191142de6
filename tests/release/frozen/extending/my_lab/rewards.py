from paracap.rewards import ParagraphReward

COLOURS = {"black", "blue", "brown", "green", "orange", "purple", "red", "white", "yellow"}


def colours(paragraph):
    return {word for sentence in paragraph for word in sentence} & COLOURS


class ColourReward(ParagraphReward):
    """A point for each colour that the reference names too, and one off for each that it does not."""

    def score(self, paragraphs, references):
        pairs = [(colours(paragraph), colours(own[0])) for paragraph, own in zip(paragraphs, references)]
        return [len(said & true) - len(said - true) for said, true in pairs]
