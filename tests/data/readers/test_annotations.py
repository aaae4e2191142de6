import csv
import gzip
import io
import json
import pickle
import re
import subprocess
import sys
import tarfile
import zipfile
from contextlib import suppress
from unicodedata import normalize

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap import limits
from paracap.data.readers.annotations import parse_annotations, read_annotations, texts_by_id
from paracap.data.readers.catalogue import Catalogue
from paracap.errors import ParacapError
from tests.data.samples import ROWS, SPLIT_OF, TEXTS, write

HEADER = ["image_id", "paragraph"]
CELLS = [[int(image), text] for image, text in TEXTS.items()]
EXPECTED = {image: [text] for image, text in TEXTS.items()}


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(records):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), data)
    return data.getvalue()


def tar_shard():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name in ("000000000.jpg", "000000000.txt"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    return data.getvalue()


def chat(text):
    question = [{"type": "image"}, {"type": "text", "text": "What is this?"}]
    answer = [{"type": "text", "text": text}]
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"
CSV = table([HEADER, *CELLS])
FORMS = {
    "stanford.json": [{"url": f"https://example.org/{row['image_id']}.jpg"} | row for row in ROWS],
    "stanford.json.zip": zipped({"p.json": json.dumps(ROWS), "__MACOSX/._p.json": "x"}),
    "stanford.json.gz": gzip.compress(json.dumps(ROWS).encode()),
    "results.json": [{"id": 9, "image_id": image, "caption": text} for image, text in CELLS],
    "coco.json": {
        "info": {},
        "images": [{"id": image, "file_name": f"{image}.jpg"} for image, _ in CELLS],
        "annotations": [
            {"id": n, "image_id": image, "caption": text} for n, (image, text) in enumerate(CELLS)
        ],
    },
    "karpathy.json": {
        "images": [
            {
                "imgid": n,
                "filename": f"{image}.jpg",
                "sentids": [n],
                "sentences": [{"raw": text, "tokens": []}],
            }
            for n, (image, text) in enumerate(CELLS)
        ]
    },
    "mapping.json": TEXTS,
    "mapping-of-lists.json": {f"photos/{image}.jpg": [text] for image, text in CELLS},
    "mapping-of-records.json": {image: [{"image_id": image, "caption": text}] for image, text in CELLS},
    "wrapped.json": {"model": "mine", "results": ROWS},
    "pandas-index.json": dict(enumerate(ROWS)),
    "pairs.json": CELLS,
    "fenced.json": f"```json\n{json.dumps(ROWS)}\n```\n",
    "metadata.jsonl": lines({"file_name": f"{image}.png", "text": text} for image, text in CELLS) + "\n",
    "lines-under-another-name.json": lines(ROWS),
    "json-under-another-name.txt": ROWS,
    "plain.csv": CSV,
    "semicolons.csv": table([HEADER, *CELLS], delimiter=";"),
    "tabs.tsv": table([HEADER, *CELLS], delimiter="\t"),
    "hinted.csv": "sep=|\n" + table([HEADER, *CELLS], delimiter="|"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "ansi.csv": CSV.encode("cp1252"),
    "unicode.txt": CSV.encode("utf-16"),
    "unmarked.txt": CSV.encode("utf-16-be"),
    "titled.csv": "#" * 60
    + "\nParagraphs, second round\n\n"
    + table([HEADER, CELLS[0], ["", ""], [], *CELLS[1:]]),
    "indexed.csv": table([["", *HEADER], *([n, *row] for n, row in enumerate(CELLS))]),
    "renamed.csv": table([[" Caption ", "Image ID"], *([text, f"{image}.0"] for image, text in CELLS)]),
    "spaced.csv": "image_id, paragraph\n" + "".join(f"{i}, {table([[t]], quoting=1)}" for i, t in CELLS),
    "joined.csv": table([HEADER, *CELLS[:2]]) + "\ufeff" + table([HEADER, *CELLS[2:]]),
    "flickr.token.txt": table([[f"{image}.jpg#0", text] for image, text in CELLS], delimiter="\t"),
    "numbered.token": table([[f"{image}#zhc#0", text] for image, text in CELLS], delimiter="\t"),
    "llava.json": [
        {
            "id": n,
            "image": f"{image}.jpg",
            "conversations": [{"from": "human", "value": "<image> Well?"}, {"from": "gpt", "value": text}],
        }
        for n, (image, text) in enumerate(CELLS)
    ],
    "chats.jsonl": lines({"images": [f"{image}.jpg"], "messages": chat(text)} for image, text in CELLS),
    "regions.json": [{"id": image, "regions": [{"id": 5, "phrase": text}]} for image, text in CELLS],
    "regions-with-ids.json": [{"regions": [{"image_id": image, "phrase": text}]} for image, text in CELLS],
    "plain.parquet": parquet([row | {"embedding": [0.5, 1.0]} for row in ROWS]),
    "photos.parquet": parquet(
        [{"image": {"bytes": b"\xff", "path": f"{image}.jpg"}, "caption": [text]} for image, text in CELLS]
    ),
    "unnamed-photos.parquet": parquet(
        [{"image": {"bytes": b"\xff", "path": None}, "id": image, "text": text} for image, text in CELLS]
    ),
    "bytes.parquet": parquet(
        [
            {"image": b"\xff\xd8\0", "id": image.encode(), "text": [text.encode()]}
            for image, text in TEXTS.items()
        ]
    ),
    "decomposed.json": {image: normalize("NFD", text) for image, text in TEXTS.items()},
    "label-studio.json": [
        {"captioning": f"/data/upload/4/9f3a01bc-{image}.jpg", "id": task, "caption": text}
        for task, (image, text) in enumerate(CELLS, start=1)
    ],
    "label-studio.csv": table(
        [
            ["image", "id", "caption"],
            *([f"/data/upload/4/9f3a01bc-{image}.jpg", 1, text] for image, text in CELLS),
        ]
    ),
    "headerless.xlsx": workbook(Data=CELLS, Empty=[]),
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["Round two"], [], HEADER, *CELLS]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_texts(tmp_path, name):
    assert texts_by_id(read_annotations(write(tmp_path / name, FORMS[name]))) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        [{"image_id": 1, "caption": "A dog."}, {"image_id": "1.jpg", "caption": "It's a cat."}],
        [{"image_id": 1, "captions": ["A dog.", "It's a cat."]}],
        "1.jpg#enc#0 A dog.\n1.jpg#enc#1 It's a cat.\n",
        "1#0 A dog.\n\n1#1\tIt's a cat.\n",
        [{"id": 1, "regions": [{"phrase": "A dog."}, {"phrase": "It's a cat."}]}],
        {"image": "1.jpg", "messages": chat("A dog.") + chat("It's a cat.")},
        "image,caption_1,caption_2,caption_3\n1.jpg,A dog.,It's a cat.,\n",
        [{"image": 1, "captions": json.dumps(["A dog.", "It's a cat."])}],
        table([["image", "captions"], [1, ["A dog.", "It's a cat."]]]),
        table([["image", "captions"], [1, "['A dog.'\n \"It's a cat.\"]"]]),
    ],
)
def test_several_texts_for_an_image_are_all_kept(tmp_path, content):
    assert texts_by_id(read_annotations(write(tmp_path / "file", content))) == {
        "1": ["A dog.", "It's a cat."]
    }


def test_text_stays_as_typed(tmp_path):
    path = write(tmp_path / "a.tsv", 'id\ttext\n1\t A dog. \n2\t"Stop" is on a sign.\n')
    assert [row.text for row in read_annotations(path)] == [" A dog. ", '"Stop" is on a sign.']


def test_columns_and_encoding_can_be_named(tmp_path):
    path = write(tmp_path / "a.csv", "id,Фото,Текст,text,fold\n9,a.jpg,Кот спит.,No,dev\n".encode("cp1251"))
    [row] = read_annotations(
        path, id_column="фото", text_column="Текст", split_column="fold", encoding="cp1251"
    )
    assert (row.id, row.text, row.split) == ("a", "Кот спит.", "dev")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Старый рыбак чинит сеть на берегу озера."),
        ("cp1253", "Δύο παιδιά παίζουν μπάλα στην αυλή του σχολείου."),
        ("cp1250", "Černá kočka spí na střeše."),
        ("cp1252", "Un garçon joue à côté d'une fenêtre."),
        ("cp1252", "The man’s piñata hangs from a tree in the garden."),
        ("cp932", "犬が浜辺を走っている。"),
    ],
)
def test_excels_code_pages_are_detected_and_announced(tmp_path, caplog, encoding, text):
    path = write(tmp_path / "a.csv", f"image_id;caption\r\n1;{text}\r\n".encode(encoding))
    assert texts_by_id(read_annotations(path)) == {"1": [text]}
    assert re.search(f"a.csv is not valid UTF-8, so it is read as {encoding}.*--encoding", caplog.text)


SHORT = ["café", "naïve", "À côté, où ça?!", "Straße", "A “sign” – it’s £3", "½"]


@pytest.mark.parametrize("text", SHORT)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_texts_keep_their_letters(tmp_path, caplog, text, encoding):
    write(tmp_path / "1.txt", text.encode(encoding))
    assert texts_by_id(read_annotations(tmp_path)) == {"1": [text]}
    assert not caplog.text


@pytest.mark.parametrize("text", SHORT)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-be", "cp1252"])
def test_short_unmarked_texts_are_read_right_or_ask_for_their_encoding(tmp_path, text, encoding):
    write(tmp_path / "1.txt", text.encode(encoding))
    try:
        outcome = texts_by_id(read_annotations(tmp_path))
    except ParacapError as error:
        outcome = str(error)
    assert outcome == {"1": [text]} or re.search(r"1\.txt .*--encoding", outcome)
    assert texts_by_id(read_annotations(tmp_path, encoding=encoding)) == {"1": [text]}


def test_a_byte_order_mark_wins_over_the_named_encoding(tmp_path):
    path = write(tmp_path / "a.csv", CSV.encode("utf-8-sig"))
    assert texts_by_id(read_annotations(path, encoding="cp1251")) == EXPECTED


def test_utf_8_is_found_however_late_it_starts(tmp_path):
    path = write(tmp_path / "a.csv", "id,text\n" + f"1,{'A dog runs. ' * 1000}\n" * 30 + "2,Café.\n")
    assert read_annotations(path)[-1].text == "Café."


def test_a_bad_byte_in_utf_8_is_refused(tmp_path):
    path = write(tmp_path / "a.csv", CSV.encode() + b"5,Caf\xe9\n")
    with pytest.raises(ParacapError, match="line 7: this is not utf-8"):
        read_annotations(path)


def test_a_row_that_starts_with_a_hash_is_no_comment(tmp_path):
    path = write(tmp_path / "a.csv", "text,id\n# 5 is on his shirt.,1\n")
    assert texts_by_id(read_annotations(path)) == {"1": ["# 5 is on his shirt."]}


def test_text_files_beside_photos(tmp_path, caplog):
    for image, text in TEXTS.items():
        write(tmp_path / SPLIT_OF[image] / f"{image}.JPG", b"")
        write(tmp_path / SPLIT_OF[image] / f"{image}.txt", f"{text}\n".encode("utf-8-sig"))
    for stray in (".DS_Store", "train/._17.txt", "train/Thumbs.db", "notes.txt", "val/5.png"):
        write(tmp_path / stray, b"\0")
    rows = read_annotations(tmp_path)
    assert texts_by_id(rows) == EXPECTED
    assert {row.id: row.split for row in rows} == SPLIT_OF
    assert "without a text file: '5.png'" in caplog.text
    write(tmp_path / "test/lost.txt", "Its photo will be missed.")
    assert "lost" in texts_by_id(read_annotations(tmp_path))


def test_a_folder_of_other_files_is_not_taken_for_texts(tmp_path):
    write(tmp_path / "classes.txt", "person")
    write(tmp_path / "paragraphs.json", ROWS)
    with pytest.raises(ParacapError, match=r"name a file in it: 'paragraphs\.json'"):
        read_annotations(tmp_path)


@pytest.mark.parametrize(
    "content", ["1.jpg#0\tA dog.\n2.jpg#0\tA cat.", "image,caption\na.png,A dog.\nb.png,A cat.", "1|A.\n2|B."]
)
def test_a_table_in_a_folder_is_not_taken_for_a_paragraph(tmp_path, content):
    write(tmp_path / "captions.txt", content)
    with pytest.raises(ParacapError, match=r"name the table itself, such as .*captions\.txt"):
        read_annotations(tmp_path)


def test_a_paragraph_with_a_list_is_not_taken_for_a_table(tmp_path):
    write(tmp_path / "7.txt", "1. A dog.\n2. A cat.\n3 birds, all red.")
    assert list(texts_by_id(read_annotations(tmp_path))) == ["7"]


def test_parquet_shards_give_their_splits(tmp_path):
    for image, name in enumerate(
        ["train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"]
    ):
        write(tmp_path / f"data/{name}.parquet", parquet([{"id": image, "text": "A dog."}]))
    write(tmp_path / "README.md", "Mine")
    assert [row.split for row in read_annotations(tmp_path)] == ["train", "train", "val"]


@pytest.mark.parametrize(
    ("content", "splits"),
    [
        (
            "id,text,train,test,val\n1,A.,True,False,False\n2,B.,FALSE,TRUE,FALSE\n3,C.,0,0,1",
            "train test val",
        ),
        ("id,text,is_val,is_test\n1,A.,,\n2,B.,x,\n3,C.,no,yes", "train val test"),
        ([{"id": 1, "text": "A.", "test": True}, {"id": 2, "text": "B.", "test": False}], "test train"),
        ("id,text,test\n1,A.,CT\n2,B.,", "None None"),
        ("id,text,valid\n1,A.,True", "None"),
        ("id,text,split,train\n1,A.,test,True", "test"),
    ],
)
def test_true_or_false_columns_give_the_splits(tmp_path, content, splits):
    assert [str(row.split) for row in read_annotations(write(tmp_path / "file", content))] == splits.split()


@pytest.mark.parametrize("column", ["conversations", "value"])
def test_whatever_key_is_named_a_chats_text_is_the_assistants(column):
    turns = [{"from": "human", "value": "Well?"}, {"from": "gpt", "value": "A dog."}]
    rows = parse_annotations([{"id": 1, "conversations": turns}], text_column=column)
    assert [row.text for row in rows] == ["A dog."]


def test_hugging_face_folders_keep_equal_file_names_apart(tmp_path):
    for split in ("train", "test"):
        write(tmp_path / split / "metadata.jsonl", {"file_name": "1.png", "text": f"For {split}."})
    assert [(row.id, row.split) for row in read_annotations(tmp_path)] == [
        ("test/1", "test"),
        ("train/1", "train"),
    ]


def test_files_sheets_and_keys_that_are_named_after_splits(tmp_path):
    files = [
        write(tmp_path / "train.json", {"1": "A."}),
        write(tmp_path / "captions_val2014.json", {"2": "B."}),
    ]
    book = write(tmp_path / "a.xlsx", workbook(train=[HEADER, [1, "A."]], val=[HEADER, [2, "B."]]))
    keyed = write(tmp_path / "a.json", {"train": [{"id": 1, "text": "A."}], "val": [{"id": 2, "text": "B."}]})
    for source in (files, book, keyed):
        assert [(row.id, row.split) for row in read_annotations(source)] == [("1", "train"), ("2", "val")]


def test_an_empty_text_is_allowed_only_on_request():
    data = [{"image_id": 1, "caption": ""}, {"image_id": 2, "caption": None}]
    assert texts_by_id(parse_annotations(data, allow_empty=True)) == {"1": [""], "2": [""]}
    with pytest.raises(ParacapError, match="the predictions, entry 1: the paragraph of image '1' is empty"):
        parse_annotations(data, "the predictions")


BAD = [
    ("a.json", "", "holds no texts"),
    ("a.json", {"images": [], "annotations": []}, "holds no texts"),
    ("a.json", json.dumps(ROWS)[:-30], "line 1, column .*cut off"),
    ("a.json", '[\n{"id": 1, "text": "A."},\n]', "line [23], column .*not valid JSON"),
    ("a.json", "// Mine\n[]", "line 1, column 1: not valid JSON"),
    ("a.json", "{'1': 'A.'}", "double quotes"),
    ("a.json", "[" * 65 + "]" * 65, "nested over 64 deep"),
    ("a.json", "[" * 200_000, "nested over 64 deep"),
    ("a.json", [{"image_id": 1, "paragraph": "a " * 10_001}], "entry 1: .*over the limit of 20,000"),
    ("a.json", [{"image_id": None, "paragraph": "A."}], "entry 1: the image id is empty"),
    ("a.json", [{"image_id": 1, "paragraph": 5}], "entry 1: 5 stands where a text should be"),
    ("a.json", {"1": ["a", "dog", "runs", "on", "the", "grass"]}, "words of one text"),
    ("a.json", '[{"id": 1, "text": "A.", "text": "B."}]', "has 'text' twice"),
    ("a.json", '{"1": "A dog.", "1": "A cat."}', "has '1' twice; .*in a list"),
    ("a.json", {"image_id": [1, 2], "text": ["A.", "B."]}, "is no image id"),
    ("a.json", {"image_id": {"0": 1}, "text": {"0": "A."}}, "is no image id"),
    ("a.jsonl", lines([{"1": "A."}, {"2": "B."}]), "line 1: there is no id column"),
    ("a.json", ["A dog."], "entry 1: 'A dog.' is no record"),
    ("a.jsonl", lines([ROWS[0], {"image_id": 2}]), "line 2: there is no text column"),
    ("a.csv", "", "holds no texts"),
    ("a.csv", "image_id,paragraph\n", "holds no texts"),
    ("a.csv", "image_id,story\n1,A dog.\n", "line 1: there is no text column .*'story'.*--text-column"),
    ("a.csv", "nr,paragraph\n1,A dog.\n", "line 1: there is no id column .*--id-column"),
    ("a.csv", "id,caption,description\n1,A.,B.\n", "'caption', 'description' could be the text"),
    ("a.csv", "id,text\n1,A big, red dog.\n", "line 2: ' red dog.' lies beyond the last column"),
    ("a.csv", 'id,text\n1,A.\n2,"A dog.\n3,A cat.\n', "line 3: a quote is not closed"),
    ("a.csv", 'id,text\n1,"A dog." \n', "line 2: a quote is not closed"),
    ("a.csv", "id,text\n# Mine\n1,A dog.\n", "line 2: .*ends before its text"),
    ("a.csv", "id,text\n1,A dog.\n2\n", "line 3: .*ends before its text"),
    ("a.csv", "id,text\n1,A dog.\n2, \n", "line 3: the paragraph of image '2' is empty"),
    ("a.csv", "id,text\n2.35E+06,A dog.\n", "line 2: a spreadsheet has rounded"),
    ("a.csv", "id,text\n1,Café.\n2,Caf".encode() + b"\xe9\n", "not valid UTF-8.*unclear.*--encoding"),
    ("a.csv", CSV.replace("red", "r\0d"), "line 6: a zero byte"),
    ("a.txt", "A dog runs.\nA cat sleeps.\n", "needs an image id beside each text"),
    ("a.pkl", pickle.dumps(ROWS), "not look like text.*a pickle"),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + b">", "save it as JSON, CSV or .xlsx"),
    ("a.xlsx", zipped({"xl/workbook.xml": "<"}), "damaged workbook"),
    ("a.zip", zipped({"a.json": "[]", "b.json": "[]"}), "holds 'a.json', 'b.json'"),
    ("a.csv", "id,text,train,test\n1,A.,1,1\n", "line 2: the image is in two splits"),
    ("a.csv", "id,text,train,test\n1,A.,WAHR,0\n", "line 2: 'train' is 'WAHR'; write True or False"),
    ("a.json", [{"id": 1, "regions": []}], "entry 1: the paragraph of image '1' is empty"),
    ("a.csv", "id,text\n1,A dog.\n2,#N/A\n", "line 3: .*'#N/A', a spreadsheet's mark"),
    ("a.xlsx", workbook(one=[HEADER, [1, "#VALUE!"]]), "row 2: .*'#VALUE!', a spreadsheet's mark"),
    ("a.csv", "id;text\n1;#WERT!\n", "'#WERT!', a spreadsheet's mark"),
    (
        "a.xlsx",
        workbook(one=[HEADER, [1, "A dog."]], two=[[2, "A cat."]]),
        "'two', row 1: the header row is missing",
    ),
    ("a.tar", tar_shard(), "is a tar archive.*tar -xf"),
    ("a.tar.gz", gzip.compress(tar_shard()), "such as a shard of img2dataset"),
    ("a.json", POINTER, "Git LFS pointer"),
    ("a.parquet", POINTER, "git lfs pull"),
    ("a.parquet", parquet(ROWS)[:-20], "cut off or damaged Parquet"),
    ("a.zip", zipped({"a.json": "[]"})[:40], "damaged"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[message for *_, message in BAD])
def test_bad_files_are_named_with_their_cause(tmp_path, name, content, message):
    with pytest.raises(ParacapError, match=f"{name}.*{message}"):
        read_annotations(write(tmp_path / name, content))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a.json": data})])
def test_the_size_limit_holds_for_unpacked_text(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "TEXT_FILE_BYTES", 1000)
    with pytest.raises(ParacapError, match="over the limit"):
        read_annotations(write(tmp_path / "a.json", pack(b" " * 2000)))


KEYS = [
    "id",
    "image_id",
    "caption",
    "images",
    "annotations",
    "sentences",
    "raw",
    "file_name",
    "split",
    "train",
    "1",
]
JSON = st.recursive(
    st.sampled_from([None, True, 1, 2.5, "", "A dog.", "1.jpg"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=500)
@given(JSON)
def test_any_json_is_read_or_refused_without_a_crash(data):
    with suppress(ParacapError):
        assert all(row.id and row.text.strip() for row in parse_annotations(data))


def test_the_reader_imports_nothing_heavy():
    code = "import sys, paracap.data.readers.annotations"
    code += "; print(*{'torch', 'nltk', 'openpyxl', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_real_references_and_predictions_name_the_same_images(real_data):
    references, predictions = (
        texts_by_id(read_annotations(real_data / "stanford-scored" / name))
        for name in ("references.json", "self-critical.predictions.json")
    )
    assert len(references) == 2489
    assert references.keys() == predictions.keys()


@pytest.mark.parametrize("image", [2, "b.jpg"])
def test_a_workbooks_empty_last_cell_is_an_empty_text(image, tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(one=[["id", "paragraph"], ["a.jpg", "A dog."], [image, None]]))
    assert [row.text for row in read_annotations(tmp_path / "a.xlsx", allow_empty=True)] == ["A dog.", ""]


def test_ids_that_disagree_with_photos_under_any_key_are_refused():
    rows = [
        {"id": 1, "source": "s3://bucket/2.jpg", "text": "A."},
        {"id": 2, "source": "s3://bucket/1.jpg", "text": "B."},
    ]
    with pytest.raises(ParacapError, match=r"with the id '1' or the one with the file.*--id-column"):
        Catalogue(parse_annotations(rows)).find("1.npy")
