"""Files of prompts as people save them, and what is held out of them."""

import pytest

from garbench import InputError, Prompt
from garbench.planning.prompts import prompts_of, read_prompts
from garbench.planning.spec import Spec

TEXTS = ["a café in Zürich", "{red|blue} cat", 'a sign that says "open", twice']
LINES = "\n".join(TEXTS)


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r").encode("cp1252"),
        LINES.encode("utf-16"),
        "\n\n " + LINES.replace("\n", "\xa0\t\n\n").replace("é", "e\u0301"),
        "\n".join(2 * TEXTS[::-1]),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    found = read_prompts(written(tmp_path / "prompts.txt", content))
    assert found == read_prompts(written(tmp_path / "clean.txt", LINES))
    assert sorted(found) == sorted(Prompt(text, {}) for text in TEXTS)


@pytest.mark.parametrize("text", ["é", "рыжий кот", "猫", "a 🐈", "1+2-"])
def test_utf_8_is_never_in_doubt(tmp_path, text):
    assert read_prompts(written(tmp_path / "prompts.txt", text)) == [Prompt(text, {})]


def test_json_lines_keep_their_other_keys(tmp_path):
    file = written(tmp_path / "prompts.txt", '\ufeff{"prompt": "two cats", "count": 2}\r\n\r\n')
    assert read_prompts(file) == [Prompt("two cats", {"prompt": "two cats", "count": 2})]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.txt", "", "holds no prompt"),
        ("p.jsonl", '{"prompt": "a"}\n{"text": "b"}', "Line 2 of"),
        ("p.json", '[\n"a"]', "Line 1 of"),
        ("p.tsv", "Prompt\tCategory\na cat\tAnimals", "not a plain list"),
        ("p.txt", "рыжий кот".encode("cp1251"), "not text in UTF-8"),
        ("p.txt", "żółty kot".encode("cp1250"), "not text in UTF-8"),
        ("p.txt", "一只红色的猫".encode("gbk"), "not text in UTF-8"),
        ("p.xlsx", b"PK\3\4\0\0\xff\xfe\x81", "not text|not a plain list"),
    ],
)
def test_anything_else_is_refused(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_prompts(written(tmp_path / name, content))


def test_no_prompt_both_trains_and_measures(tmp_path, caplog):
    def split(count, most=1024, **more):
        file = written(tmp_path / "train.txt", "\n".join(f"cat {n}" for n in range(count)))
        parts = prompts_of(Spec(prompts=file, reward="jpeg", **more), ([], most))
        assert len({each.text.lower() for each in parts.every}) == len(parts.every)
        return [*map(len, parts)]

    assert split(100) == [72, 8, 20]
    assert split(100, most=20) == [20, 5, 5]
    assert "Methods get 20 of 90 prompts" in caplog.text
    assert split(100, test_prompts=written(tmp_path / "test.txt", "Cat 7\ndog")) == [89, 10, 2]
    assert "1 of train.txt's prompts are test prompts" in caplog.text
    with pytest.raises(InputError, match="too few prompts"):
        split(2)
