import pytest

from paracap.metrics.language import is_english


@pytest.mark.parametrize(
    "text",
    [
        "A man without a tie.",
        "Those aren't people beside them.",
        "a UNK dog near a UNK",
        "dog, cat, frisbee, person, couch, laptop, sink, oven",
        "No pneumothorax. The cardiomediastinal silhouette is within normal limits. Bibasilar atelectasis.",
        "",
    ],
)
def test_english(text):
    assert is_english([text])


@pytest.mark.parametrize(
    "text",
    [
        "Ein Mann mit Hut und eine Katze auf dem Sofa.",
        "Un chat est sur la table. Un homme porte un chapeau.",
        "Een hond rent over het gras. Een man zit op de bank met een laptop.",
        "Un perro corre por la playa.",
        "Кот спит.",
    ],
)
def test_other_languages(text):
    assert not is_english([text])
