"""Tiny models of each family, made here, beside their library's own output."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from da_core import InputError, Study, load_data
from da_core.encoders import catalog, device, embedding, hub
from da_core.readers.pictures import Picture, take_in
from tests.media import picture_folder, sentences

TEXTS = ["a cat", "the dog and the cat sat", "dog"]
WORDS = [*(f"[{own}]" for own in ("PAD", "UNK", "CLS", "SEP", "MASK")), *" ".join(TEXTS).split()]
WORDS = list(dict.fromkeys(WORDS))
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
SEEING = TINY | {"image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(device, "_half_type", lambda _: None)
    torch.manual_seed(0)


def vectors(folder, cells, kind="text", is_earlier=False):
    files = hub.find(str(folder), hub.Permit())
    if is_earlier:
        files = hub.find(str(folder), hub.Permit(), hub.commit_of(files.revision))
    if kind == "pictures":
        cells = take_in([Picture("p", content) for content in cells], []).tolist()
    return embedding.embed(kind, files, cells, lambda *_: None)


def text_model(folder, pooling="mean", *more, **options):
    plain = folder.with_name("plain")
    hf.BertModel(hf.BertConfig(vocab_size=len(WORDS), **TINY)).save_pretrained(plain)
    hf.BertTokenizer({word: n for n, word in enumerate(WORDS)}).save_pretrained(plain)
    parts = [modules.Transformer(str(plain)), modules.Pooling(16, pooling), *more]
    (model := SentenceTransformer(modules=parts, **options)).save(
        str(folder), create_model_card=False
    )
    return model


def photos():
    noise = np.random.default_rng(0).integers(0, 255, (2, 40, 60, 3), np.uint8)
    streams = [io.BytesIO(), io.BytesIO()]
    for pixels, stream in zip(noise, streams, strict=True):
        Image.fromarray(pixels).save(stream, "PNG")
    return list(map(Image.fromarray, noise)), [stream.getvalue() for stream in streams]


@pytest.mark.parametrize("pooling", ["mean", "cls", "max", "weightedmean", "lasttoken"])
def test_texts_follow_the_models_modules_and_prompt(tmp_path, pooling):
    prompt = {"prompts": {"own": "the "}, "default_prompt_name": "own"}
    model = text_model(tmp_path / "m", pooling, modules.Dense(16, 4), modules.Normalize(), **prompt)
    np.testing.assert_allclose(vectors(tmp_path / "m", TEXTS), model.encode(TEXTS), atol=1e-5)


def test_a_renamed_copy_of_e5_is_still_prompted(tmp_path):
    files = hub.find(catalog.ENGLISH, hub.Permit(download=True))
    copy = shutil.copytree(files.folder, tmp_path / "mine")
    expected = SentenceTransformer(str(copy)).encode(TEXTS, prompt="query: ")
    np.testing.assert_allclose(vectors(copy, TEXTS), expected, atol=1e-5)
    with pytest.raises(InputError, match="needs retraining"):
        vectors(copy, TEXTS, is_earlier=True)


def joint(kind):
    towers = {"text_config": TINY | {"vocab_size": 9}, "vision_config": SEEING}
    return getattr(hf, f"{kind}Model")(getattr(hf, f"{kind}Config")(**towers))


def features(model, batch):
    return model.get_image_features(**batch).pooler_output


def pooled(model, batch):
    return model(**batch).pooler_output.flatten(1)


FAMILIES = {
    "clip": (lambda: joint("CLIP"), "CLIP", features),
    "siglip": (lambda: joint("Siglip"), "Siglip", features),
    "dinov2": (lambda: hf.Dinov2Model(hf.Dinov2Config(**SEEING)), "Bit", pooled),
    "resnet": (
        lambda: hf.ResNetModel(hf.ResNetConfig(hidden_sizes=[8], depths=[1], embedding_size=8)),
        "ViT",
        pooled,
    ),
    "mobilevit": (
        lambda: hf.MobileViTModel(hf.MobileViTConfig(initializer_range=0.1)),
        "MobileViT",
        pooled,
    ),
    "vit classifier": (
        lambda: hf.ViTForImageClassification(hf.ViTConfig(**SEEING)),
        "ViT",
        lambda model, batch: model.vit(**batch).last_hidden_state[:, 0],
    ),
    "mae": (
        lambda: hf.ViTMAEModel(hf.ViTMAEConfig(**SEEING)),
        "ViT",
        lambda model, batch: (
            setattr(model.config, "mask_ratio", 0.0) or model(**batch).last_hidden_state[:, 0]
        ),
    ),
}


def picture_model(folder, family):
    make, reader, _ = FAMILIES[family]
    (model := make().eval()).save_pretrained(folder)
    sizes = {"size": SQUARE}
    if reader in ("CLIP", "Bit", "MobileViT"):
        sizes = {"size": {"shortest_edge": 36}, "crop_size": SQUARE}
    (processor := getattr(hf, f"{reader}ImageProcessorPil")(**sizes)).save_pretrained(folder)
    return model, processor


@pytest.mark.parametrize("family", FAMILIES)
def test_pictures_follow_the_models_processor_and_pooling(tmp_path, family):
    (model, processor), (images, files) = picture_model(tmp_path / "m", family), photos()
    if family == "siglip":  # as a whole processor saves it
        settings = json.loads((old := tmp_path / "m" / "preprocessor_config.json").read_text())
        old.with_name("processor_config.json").write_text(json.dumps({"image_processor": settings}))
        old.unlink()
    expected = FAMILIES[family][2](model, processor(images, return_tensors="pt")).detach().numpy()
    found = vectors(tmp_path / "m", files, "pictures")
    np.testing.assert_allclose(found, expected, atol=1e-4 * abs(expected).max())


def test_a_broken_model_is_refused_and_leaves_nothing_in_the_cache(tmp_path, home):
    text_model(tmp_path / "m")
    config = json.loads((tmp_path / "m" / "config.json").read_text())
    for number, change in enumerate([{"num_hidden_layers": 2}, {"intermediate_size": 4}]):
        copy = shutil.copytree(tmp_path / "m", tmp_path / f"copy{number}")
        (copy / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(InputError, match="weights that do not match"):
            vectors(copy, TEXTS)
    (tmp_path / "m" / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="lacks its vocabulary"):
        vectors(tmp_path / "m", TEXTS)
    assert b"text vectors" not in (home / "cache" / "content.sqlite").read_bytes()
    (copy / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.Code"}]')
    with pytest.raises(InputError, match="code of its own"):
        vectors(copy, TEXTS)


def test_earlier_vectors_are_reproduced_and_never_mixed_with_new_ones(tmp_path):
    model = text_model(tmp_path / "m", "mean", modules.Normalize())
    states = model.transformers_model(**model.tokenizer(TEXTS[:1], return_tensors="pt"))
    mean = states.last_hidden_state.mean(1).detach().numpy()
    assert np.linalg.norm(vectors(tmp_path / "m", TEXTS[:1])) == pytest.approx(1)
    np.testing.assert_allclose(vectors(tmp_path / "m", TEXTS[:1], is_earlier=True), mean, atol=1e-5)

    (model, processor), (images, files) = picture_model(tmp_path / "p", "dinov2"), photos()
    squeezed = processor(images, size=SQUARE, do_center_crop=False, return_tensors="pt")
    found = vectors(tmp_path / "p", files, "pictures", is_earlier=True)
    np.testing.assert_allclose(found, pooled(model, squeezed).detach(), atol=1e-4)
    assert not np.allclose(found, vectors(tmp_path / "p", files, "pictures"), atol=1e-3)

    text_model(tmp_path / "max", "max"), picture_model(tmp_path / "clip", "clip")
    for folder, cells, kind in (("max", TEXTS, "text"), ("clip", files, "pictures")):
        with pytest.raises(InputError, match="needs retraining"):
            vectors(tmp_path / folder, cells, kind, is_earlier=True)


def test_a_study_keeps_its_earlier_vectors_for_new_rows(tmp_path, monkeypatch):
    picture_model(tmp_path / "m", "dinov2")
    folder, find = picture_folder(tmp_path / "photos"), hub.find

    def as_release_2(*arguments):
        return replace(files := find(*arguments[:2]), revision=hub.commit_of(files.revision))

    with monkeypatch.context() as patch:
        patch.setattr(hub, "find", as_release_2)
        study = Study(tmp_path / "study").load(folder)
        study.train(encoder=tmp_path / "m")
    stored = study.predictions()
    again = study.predict([folder / "new" / name for name in stored.id]).set_index("id")
    np.testing.assert_allclose(again.p_box[stored.id], stored.p_box, atol=0.02)


class Doubling:
    """Out of memory past three rows, and off by `error` in half precision."""

    def __init__(self, error=0):
        self.model, self.error, self.sizes = torch.nn.Linear(1, 1), error, []

    def forward(self, batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        self.sizes.append(len(batch))
        return 2 * batch + self.error * torch.is_autocast_enabled("cpu")


@pytest.mark.parametrize(("error", "kept"), [(0.001, 0.001), (1, 0)])
def test_batches_are_halved_and_half_precision_must_agree(monkeypatch, error, kept):
    monkeypatch.setattr(device, "_half_type", lambda _: torch.bfloat16)
    network, batch = Doubling(error), torch.randn(10, 5)
    np.testing.assert_allclose(device.Runner(network, "cpu").run(batch), 2 * batch + kept)
    assert max(network.sizes) == 2


def test_a_gpu_that_does_not_work_names_the_way_out(tmp_path, shiftlab, monkeypatch):
    monkeypatch.setenv("SHIFTLAB_DEVICE", "cuda:99")
    text_model(tmp_path / "m")
    sentences()[0].to_csv(tmp_path / "t.csv", index=False)
    code, _, err = shiftlab(*(run := ("run", tmp_path / "t.csv", "--encoder", tmp_path / "m")))
    assert (code, "add --device cpu" in err) == (2, True)
    assert shiftlab(*run, "--device", "cpu")[0] == 0


def test_a_word_chooses_the_encoder_for_the_language():
    table = sentences()[0]
    assert catalog.parts_for(load_data(table), ["fast"]) == [
        ("text", catalog.WORDS["fast"]["text"])
    ]
    table["message"] = [f"Wird es heute um {i} Uhr regnen?" for i in range(len(table))]
    assert catalog.parts_for(load_data(table), ["best"]) == [("text", catalog.MULTILINGUAL)]
