import io

import numpy as np
import pytest
from PIL import Image

import paracap
from paracap import ParacapError
from paracap.captioning.caption import Caption
from paracap.evaluation.labels import name_runs
from paracap.reporting import draw_regions, plot_attention, plot_by_position, plot_gains, plot_topics

# A formula that matplotlib cannot set, under a name that a legend would drop.
ODD = r"_costs $5 \bad{ $6"
HALVES = np.array([[0, 0, 500, 1000], [500, 0, 1000, 1000]], np.float32)
LOOKING = Caption(["Left.", ODD], np.array([[0.9, 0.1], [0.1, 0.9]]), HALVES, (1000, 1000))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def shown(figure):
    """What Jupyter gets."""
    return Image.open(io.BytesIO(figure._repr_png_()))


@pytest.mark.parametrize("photo", [None, Image.new("RGB", (60, 40), "white")], ids=["boxes", "resized photo"])
def test_each_sentence_lights_its_own_region(photo):
    figure = plot_attention(LOOKING, photo)
    # On a photo the light is brightness; on bare boxes it is orange, which takes blue away.
    sign = 1 if photo else -1
    for axes, side in zip(figure.axes, (1, -1), strict=True):
        left, right = np.array_split(np.asarray(axes.images[0].get_array())[..., 2], 2, axis=1)
        assert sign * side * (left.mean() - right.mean()) > 100
    assert figure.axes[1].texts[0].get_text() == f"2. {ODD}"


def test_long_sentences_stay_inside_the_figure():
    caption = Caption([f"{ODD} and so on " * 4] * 5, np.ones((5, 2)), HALVES)
    figure = plot_attention(caption)
    shown(figure)
    for axes in figure.axes:
        extent = axes.texts[0].get_window_extent()
        assert figure.bbox.contains(*extent.min)
        assert not any(extent.overlaps(other.bbox) for other in figure.axes)


def test_a_picture_is_the_photo_or_else_the_boxes(tmp_path):
    Image.new("RGB", (1000, 500), "red").save(tmp_path / "photo.png")
    assert draw_regions(HALVES, (1000, 1000), tmp_path / "photo.png").getcolors() == [
        (256 * 128, (255, 0, 0))
    ]
    backwards = np.array([[100, 100, -20, 0]])
    bare = draw_regions(backwards, (200, 100), side=201)
    assert bare.size == (201, 100)
    assert bare.getpixel((100, 50)) != bare.getpixel((50, 50)) == bare.getpixel((150, 50))
    assert len(draw_regions(None, None).getcolors()) == 1


def test_the_curves_are_the_scores_by_position():
    references = {1: "A dog runs. It is brown.", 2: "A bus waits. It is red."}
    runs = {"same": references, ODD: {1: "A dog runs.", 2: "A bus waits."}}
    figure = plot_by_position(
        {name: paracap.score(run, references, "sentence_level") for name, run in runs.items()}
    )
    same, short = (line.get_ydata() for line in figure.axes[0].lines)
    assert figure.axes[0].get_title() == "BLEU-1"
    assert same == pytest.approx([100, 100, 0, 0, 0, 0])
    assert short == pytest.approx([100, 0, 0, 0, 0, 0])
    assert legend(figure) == ["same", ODD]


def test_the_bars_are_gains_on_the_metrics_that_all_have():
    scores = {
        "more": {"cider": 25.0, ODD: 1.0},
        ODD: {"cider": 20.0, ODD: 3.0, "meteor": 16.0},
        f"{ODD}!": {"cider": 19.5, ODD: 3.0},
    }
    figure = plot_gains(scores, baseline=ODD)
    (axes,) = figure.axes
    assert [bar.get_height() for bar in axes.patches] == [5, -2, -0.5, 0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["CIDEr", ODD]
    assert legend(figure) == ["more", f"{ODD}!"]
    assert shown(figure).width == 700


def test_topics_are_clustered_and_named_by_the_words_that_set_them_apart():
    rng = np.random.default_rng(0)
    sentences = ["The big dog is brown.", "The big bus is red.", "The big bus is red."]
    centres = 10 * np.eye(4)[[0, 1, 1]]
    captions = [Caption(sentences, topics=centres + rng.normal(size=(3, 4))) for _ in range(10)]
    figure = plot_topics([*captions, None], clusters=2)
    assert legend(figure) == ["1  bus, red", "2  brown, dog"]
    assert [len(dots.get_offsets()) for dots in figure.axes[0].collections] == [20, 10]


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: plot_attention(Caption(["A."], boxes=HALVES)), "no attention"),
        (lambda: plot_attention(Caption(["A."], np.ones((1, 2)))), "no boxes"),
        (lambda: plot_topics([LOOKING]), "no topics"),
        (lambda: plot_topics([]), "no captions"),
        (lambda: plot_topics([Caption(["A."], topics=np.ones((1, 2)))] * 9), "fewer than 3 different"),
        (lambda: plot_by_position({"a": {"cider": 1}}), "sentence_level"),
        (lambda: plot_by_position({"cider": 1.0}), "under a name"),
        (lambda: plot_gains({"a": {"cider": 1}}, "b"), "no run 'b'"),
        (lambda: plot_gains({"a": {"cider": 1}}, "a"), "only run"),
        (lambda: plot_gains({"a": {"cider": 1}, "b": {"bleu1": 1}}, "a"), "in common"),
    ],
)
def test_what_cannot_be_plotted_is_explained(plot, message):
    with pytest.raises(ParacapError, match=message):
        plot()


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/runs/bypass/0"], ["bypass/0"]),
        (["/runs/a/best.ckpt", "/runs/a/last.ckpt"], ["a/best.ckpt", "a/last.ckpt"]),
        (["/old/run", "/new/run"], ["old/run", "new/run"]),
        (["tables/runs/updown/seed0/best.ckpt"], ["updown/seed0/best.ckpt"]),
    ],
)
def test_runs_get_short_names_that_tell_them_apart(paths, names):
    assert list(name_runs(paths)) == names
