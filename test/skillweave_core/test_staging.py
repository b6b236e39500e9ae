"""Files that appear whole, and the digests of files."""

import os
from concurrent.futures import ThreadPoolExecutor

from skillweave_core.files import content_digest
from skillweave_core.staging import staged


def test_writers_to_one_destination_take_turns(tmp_path):
    def write(number):
        with staged(tmp_path / "folder") as draft:
            draft.mkdir()
            for name in "abc":
                (draft / name).write_text(str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(20)))
    assert len({(tmp_path / "folder" / name).read_text() for name in "abc"}) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_what_a_killed_writer_left_is_put_back_or_cleared(tmp_path):
    for leftover in (".replaced/old", "folder/half"):
        (tmp_path / ".folder.partial" / leftover).mkdir(parents=True)
    with staged(tmp_path / "folder") as draft:
        assert (tmp_path / "folder/old").exists()
        draft.mkdir()
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]


def test_a_digest_survives_a_latin1_name_and_a_truncated_memo(tmp_path):
    (file := tmp_path / os.fsdecode(b"caf\xe9")).write_text("content")
    digest = content_digest([file], tmp_path / "memos")
    next((tmp_path / "memos").iterdir()).write_text(digest[:5])
    assert content_digest([file], tmp_path / "memos") == digest
