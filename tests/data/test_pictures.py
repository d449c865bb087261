import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from da_core import InputError, load_data
from da_core.readers import limits
from da_core.readers.pictures import decode
from tests.media import picture, picture_folder
from tests.shifted import one_table


@pytest.fixture
def folder(tmp_path):
    return picture_folder(tmp_path / "photos")


def saved(image, kind, **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def upload(path):
    stream = io.BytesIO(path.read_bytes())
    stream.name = path.name
    return stream


def test_a_folder_its_domains_and_a_zip_read_alike(folder, tmp_path):
    (folder / "new" / "unlabelled").mkdir()
    (folder / "new" / "disc3.png").rename(folder / "new" / "unlabelled" / "disc3.png")
    (folder / "NOTE.txt").write_text(
        "These came from the lab.\nAsk before you share them, please.\n"
    )
    data = load_data(folder)
    new = data.domain("new")
    assert (data.names, data.classes) == (["ink", "new", "paint"], ("box", "disc"))
    assert new.ids.tolist()[1:4] == ["box/box1.png", "box2.png", "box3.png"]
    assert new.labels.tolist() == ["box", "box", "", "", "disc", "disc", "", ""]
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "photos")
    for other in (
        packed,
        [folder / name for name in data.names],
        {n: folder / n for n in data.names},
    ):
        assert load_data(other).digest == data.digest


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.new("L", (8, 8), 90), "BMP", (90, 90, 90)),
        (Image.fromarray(np.full((8, 8), 32_896, np.uint16)), "PNG", (128, 128, 128)),
        (Image.fromarray(np.full((8, 8), 32_896, np.uint16)), "TIFF", (128, 128, 128)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "WEBP", (255, 255, 255)),
        (Image.new("LA", (8, 8), (0, 128)), "PNG", (127, 127, 127)),
    ],
)
def test_a_picture_looks_as_in_a_viewer(image, kind, colour):
    np.testing.assert_allclose(decode(saved(image, kind), 8).getpixel((4, 4)), colour, atol=2)


def test_a_photo_is_turned_upright():
    image, exif = Image.new("RGB", (32, 16), "white"), Image.Exif()
    image.paste("black", (0, 0, 16, 16))
    exif[0x0112] = 6  # the left side is the top
    upright = decode(saved(image, "JPEG", exif=exif), 32)
    assert (upright.size, upright.getpixel((8, 4))) == ((16, 32), (0, 0, 0))


def test_broken_and_huge_pictures_are_named_and_skipped(folder, monkeypatch):
    (folder / "ink" / "box" / "cut.png").write_bytes(picture("box", "green")[:70])
    (folder / "ink" / "box" / "empty.jpg").write_bytes(b"")
    (folder / "ink" / "box" / "huge.png").write_bytes(saved(Image.new("1", (200, 200)), "PNG")[:60])
    monkeypatch.setattr(limits, "MAX_PIXELS", 10_000)
    data = load_data(folder)
    assert len(data.domain("ink")) == 8
    for words in ("cut.png is damaged", "empty.jpg is damaged", "huge.png is past the limit"):
        assert f"photos/ink/box/{words}" in data.notes[0]


def test_pictures_beside_data_files_change_nothing(folder):
    one_table()[0].to_csv(folder / "task.csv", index=False)
    assert load_data(folder).digest == load_data(folder / "task.csv").digest


def listing(folder):
    files = sorted(folder.glob("*/*/*.png"))
    paths = [file.relative_to(folder).as_posix() for file in files]
    return pd.DataFrame(
        {
            "filename": paths,
            "domain": [f.parts[-3] for f in files],
            "label": [f.parts[-2] for f in files],
        }
    )


def test_a_table_of_paths_finds_pictures_beside_it_or_packed_with_it(folder, tmp_path):
    table = listing(folder)
    table.assign(filename=table.filename.str.replace("/", "\\")).to_csv(
        folder / "list.csv", index=False
    )
    data = load_data(folder / "list.csv")
    assert (data.schema.pictures, data.domain("ink").ids[0]) == (["filename"], "ink\\box\\box0.png")
    shutil.make_archive(tmp_path / "all", "zip", folder)
    assert load_data(upload(tmp_path / "all.zip")).digest == data.digest


def test_an_uploaded_table_cannot_name_the_servers_files(folder, tmp_path):
    table = listing(folder)
    table.assign(filename=f"{folder}/" + table.filename).to_csv(tmp_path / "list.csv", index=False)
    with zipfile.ZipFile(tmp_path / "list.zip", "w") as archive:
        archive.write(tmp_path / "list.csv", "list.csv")
    for name in ("list.csv", "list.zip"):
        with pytest.raises(InputError, match="zip the table with its pictures"):
            load_data(upload(tmp_path / name), image="filename")


def test_parquet_as_hugging_face_writes_it(folder, tmp_path):
    files = sorted(folder.glob("ink/*/*.png"))
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    about = {"info": {"features": {"label": {"names": ["box", "disc"], "_type": "ClassLabel"}}}}
    table = pa.table({"image": images, "label": [0] * 4 + [1] * 3 + [-1]})
    parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(about)}), tmp_path / "ink.parquet"
    )
    ink = load_data(tmp_path / "ink.parquet").domain("ink")
    assert ink.labels.tolist() == ["box"] * 4 + ["disc"] * 3 + [""]
    assert (
        ink.content["image"].tolist() == load_data(folder).domain("ink").content["picture"].tolist()
    )
