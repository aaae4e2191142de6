import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from torchvision import models, ops

from paracap import ParacapError
from paracap.vision import Extractor, open_photo
from paracap.vision.boxes import best_boxes
from paracap.vision.faster_rcnn import weights_file
from paracap.vision.grid import cell_shares
from tests.vision import samples
from tests.vision.samples import TINY_RESNET, TINY_VIT, photo, same_regions

RCNN = "fasterrcnn_mobilenet_v3_large_320_fpn"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return samples.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    return samples.detr(tmp_path_factory.mktemp("detr"))


@pytest.fixture(scope="module")
def rcnn(tmp_path_factory):
    """Random weights lie where torch keeps downloaded ones, so nothing is fetched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_HOME", str(tmp_path_factory.mktemp("torch")))
        torch.manual_seed(0)
        model = models.get_model(RCNN, weights=None, weights_backbone=None, num_classes=91)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        pixels = np.stack([np.asarray(photo(seed, (128, 128))).T for seed in (7, 8)])
        with torch.no_grad():  # Without real statistics, the signal dies out within the backbone.
            model.backbone(torch.tensor(pixels) / 64 - 2)
        weights_file(RCNN).parent.mkdir(parents=True)
        torch.save(model.state_dict(), weights_file(RCNN))
        yield RCNN


@pytest.fixture(params=["encoder", "detr", "rcnn"])
def name(request):
    return request.getfixturevalue(request.param)


class Trap:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_regions_depend_on_the_photo_and_not_on_its_batch(name):
    extractor = Extractor(name, device="cpu")
    photos = [photo(0, (90, 40)), photo(1, (30, 70)), photo(2, (50, 50))]
    singly = extractor(photos[0])
    extractor.batch_size = 2
    forwards, backwards = (
        [one.regions for one in extractor.extract(order)] for order in (photos, photos[::-1])
    )
    assert all(map(same_regions, forwards, backwards[::-1]))
    assert not np.allclose(forwards[0].features, forwards[1].features)
    np.testing.assert_allclose(forwards[0].features, singly.features, atol=1e-3)


def test_the_record_makes_the_same_extractor_again(name):
    extractor = Extractor(name, 25)
    again = Extractor.from_source(json.loads(json.dumps(extractor.source)))
    assert again.source == extractor.source
    assert same_regions(again(photo()), extractor(photo()))


@pytest.mark.parametrize(("name", "count"), [("detr", 36), ("detr", 50), ("rcnn", 50)], indirect=["name"])
def test_a_detector_gives_its_surest_boxes_in_the_pixels_of_the_photo(name, count):
    features, boxes, size, scores = Extractor(name, count)(photo(size=(900, 500)))
    assert (len(features), boxes.shape, size) == (count, (count, 4), (900, 500))
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, 2:] <= size).all()
    assert boxes[:, 2].max() > 320  # beyond the canvas
    assert scores.tolist() == sorted(scores, reverse=True)


def test_faster_rcnn_agrees_with_torchvision_on_the_surest_box(rcnn):
    extractor, picture = Extractor(rcnn, device="cpu"), photo(size=(320, 320))
    detector = extractor.network.detector
    detector.roi_heads.score_thresh = 0
    with torch.no_grad():
        [theirs] = detector([torch.tensor(np.asarray(picture)).permute(2, 0, 1) / 255])
    ours = extractor(picture)
    np.testing.assert_allclose(ours.boxes[0], theirs["boxes"][0], atol=0.1)
    np.testing.assert_allclose(ours.scores[0], theirs["scores"][0], rtol=1e-3)


def test_near_copies_of_a_box_only_fill_up():
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 11], [20, 20, 30, 30]]).float()
    scores = torch.tensor([0.8, 0.9, 0.1])
    assert best_boxes(boxes, scores, 2).tolist() == [1, 2]
    assert best_boxes(boxes, scores, 3).tolist() == [1, 0, 2]


def test_cells_share_the_patches_that_straddle_them():
    torch.testing.assert_close(cell_shares(3, 2), torch.tensor([[2, 1, 0], [0, 1, 2]]) / 3)


def test_a_full_grid_is_what_transformers_gives_with_its_own_processor(encoder):
    picture = photo(size=(32, 32))
    inputs = transformers.AutoImageProcessor.from_pretrained(encoder)(picture, return_tensors="pt")
    patches = transformers.AutoModel.from_pretrained(encoder)(**inputs).last_hidden_state[0, 1:]
    np.testing.assert_allclose(Extractor(encoder, 64, "cpu")(picture).features, patches.detach(), atol=1e-4)


TEXT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
FAMILIES = {
    "vit": TINY_VIT,
    "dinov2_with_registers": TINY_VIT,
    "clip": {"vision_config": TINY_VIT, "text_config": TEXT},
    "siglip": {"vision_config": TINY_VIT, "text_config": TEXT},
    "resnet": TINY_RESNET,
}


def saved(folder, family, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **settings)
    return samples.save(folder, transformers.AutoModel.from_config(config))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_cell_describes_the_part_of_the_photo_in_its_box(tmp_path, family):
    extractor = Extractor(saved(tmp_path, family, **FAMILIES[family]), 4)
    plain = Image.new("RGB", (200, 100), "grey")
    marked = plain.copy()
    marked.paste("red", (125, 0, 200, 35))
    before, after = extractor(plain), extractor(marked)
    most_changed = np.abs(after.features - before.features).sum(1).argmax()
    assert after.boxes[most_changed].tolist() == [100, 0, 200, 50]


@pytest.mark.parametrize(
    ("name", "count", "cause"),
    [
        ("encoder", 50, "set --regions to 49 or 64"),
        ("encoder", 81, "set --regions to 64 or less"),
        ("encoder", 0, "at least 1"),
        ("detr", 61, "finds 60 boxes"),
        ("rcnn", 301, "finds 300 boxes"),
    ],
    indirect=["name"],
)
def test_impossible_counts(name, count, cause):
    with pytest.raises(ParacapError, match=cause):
        Extractor(name, count)(photo())


@pytest.mark.parametrize(
    ("family", "settings", "cause"), [("vit_mae", TINY_VIT, "no grid"), ("bert", TEXT, "no vision encoder")]
)
def test_models_that_give_no_grid(tmp_path, family, settings, cause):
    with pytest.raises(ParacapError, match=cause):
        Extractor(saved(tmp_path, family, **settings))(photo())


def test_names_that_lead_nowhere(tmp_path):
    for name, cause in [
        (tmp_path, "has no model"),
        (tmp_path / "gone", "not a folder"),
        ("fasterrcnn", RCNN),
    ]:
        with pytest.raises(ParacapError, match=cause):
            Extractor(name)


def test_missing_weights_are_not_made_up(encoder, tmp_path):
    file = shutil.copytree(encoder, tmp_path / "copy") / "model.safetensors"
    save_file({key: one for key, one in load_file(encoder / file.name).items() if "cls" not in key}, file)
    with pytest.raises(ParacapError, match=r"lacks 1 weight .*cls_token"):
        Extractor(file.parent)


def test_pickled_weights_load_only_if_they_are_plain_tensors(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_file(encoder / "model.safetensors"), folder / "pytorch_model.bin")
    assert same_regions(Extractor(folder)(photo()), Extractor(encoder)(photo()))
    torch.save({"weight": Trap(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises(ParacapError, match="cannot be loaded"):
        Extractor(folder)
    assert not (tmp_path / "ran").exists()


def test_faster_rcnn_runs_no_pickled_code(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    weights_file(RCNN).parent.mkdir(parents=True)
    torch.save({"weight": Trap(tmp_path / "ran")}, weights_file(RCNN))
    with pytest.raises(ParacapError, match="cannot be loaded"):
        Extractor(RCNN)
    assert not (tmp_path / "ran").exists()


def test_code_that_comes_with_a_model_is_not_run(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "copy")
    (folder / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}})
    )
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ParacapError, match="own code"):
        Extractor(folder)
    assert not (tmp_path / "ran").exists()


def test_without_the_libraries_the_extra_is_named(encoder, monkeypatch):
    monkeypatch.delitem(sys.modules, "paracap.hub.model")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ParacapError, match="photos extra"):
        Extractor(encoder)


@pytest.fixture
def real_photos(real_data):
    return [open_photo(path) for path in sorted((real_data / "stanford-photos/images").iterdir())[:2]]


@pytest.mark.parametrize("hub_id", ["facebook/dinov2-small", "timm/resnet18.a1_in1k"])
def test_a_real_encoder_knows_a_photo_in_the_mirror(hub_id, real_photos):
    extractor = Extractor(hub_id)
    first, second = real_photos
    own, mirrored, other = (
        torch.tensor(extractor(one).features.mean(0)) for one in (first, ImageOps.mirror(first), second)
    )
    assert torch.cosine_similarity(own, mirrored, 0) > torch.cosine_similarity(own, other, 0) + 0.1
    assert len(extractor.source["revision"]) == 40


def test_real_detr_finds_on_its_padded_canvas_what_transformers_finds(real_photos):
    extractor, picture = Extractor("facebook/detr-resnet-50", device="cpu"), real_photos[0].resize((480, 320))
    extractor.preprocessing = replace(extractor.preprocessing, side=480)  # for speed
    processor = transformers.AutoImageProcessor.from_pretrained(extractor.name, do_resize=False)
    with torch.no_grad():
        outputs = extractor.network.detector(**processor(picture, return_tensors="pt"))
    [theirs] = processor.post_process_object_detection(outputs, 0.9, [(320, 480)])
    ours = extractor(picture)
    assert ours.features.shape == (36, 2048)
    assert ops.box_iou(theirs["boxes"], torch.tensor(ours.boxes[:1])).max() > 0.8


def test_extraction_is_in_full_precision_and_leaves_the_callers_settings(encoder):
    convolutions, products = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    extractor, seen, before = Extractor(encoder, 4, "cpu"), [], products.fp32_precision

    def note(*_):
        seen.append((convolutions.fp32_precision, products.fp32_precision))

    extractor.network.register_forward_hook(note)
    products.fp32_precision = "tf32"  # as the convolutions' is by default
    try:
        extractor(photo(0))
        note()
    finally:
        products.fp32_precision = before
    assert seen == [("ieee", "ieee"), ("tf32", "tf32")]


def test_bfloat16_is_near_float32_and_follows_the_record_where_a_device_has_it(encoder, detr, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    exact, rough = Extractor(encoder, device="cpu"), Extractor(encoder, device="cpu", bfloat16=True)
    error = np.linalg.norm(rough(photo()).features - exact(photo()).features)
    assert 0 < error < 0.05 * np.linalg.norm(exact(photo()).features)
    assert same_regions(Extractor.from_source(rough.source, "cpu")(photo()), rough(photo()))
    with pytest.raises(ParacapError, match="finds boxes"):
        Extractor(detr, device="cpu", bfloat16=True)

    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    assert same_regions(Extractor.from_source(rough.source, "cpu")(photo()), exact(photo()))
    with pytest.raises(ParacapError, match="not built for bfloat16"):
        Extractor(encoder, device="cpu", bfloat16=True)
