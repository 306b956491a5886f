import bz2
import gzip
import io
import itertools
import logging
import lzma
import os
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

import main
from kosumi_support import files
from selfplay.conversion import archives, notices
from selfplay.conversion.archives import File, Unread
from tests.helpers import plain_examples

GAME = b"(;SZ[5]KM[7]RE[B+R];B[cc];W[bb])"
GAMES = {f"games/{number}.sgf": GAME for number in range(3)}
LIMIT = 1 << 20


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return packed.getvalue()


def tar_of(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return packed.getvalue()


def gz_of(data):
    return gzip.compress(data, mtime=0)


PACKED = {
    "a.ZIP": zip_of(GAMES),
    "b.Tar": tar_of(GAMES),
    "c.TGZ": gz_of(tar_of(GAMES)),
    "d.tar.bz2": bz2.compress(tar_of(GAMES)),
    "e.tar.XZ": lzma.compress(tar_of(GAMES)),
    "f.sgf.GZ": gz_of(GAME * 3),
    "g.bz2": bz2.compress(GAME * 3),
    "h.sgf.xz": lzma.compress(GAME * 3),
    "decompressed.tar.gz": tar_of(GAMES),
    "no extension": zip_of(GAMES),
    "nested.zip.gz": gz_of(zip_of({"a.tgz": gz_of(tar_of({"a.sgf.gz": gz_of(GAME * 3)}))})),
}


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "archive").write_bytes(data)
        return list(archives.read(tmp_path / "archive", LIMIT))

    return read


@pytest.mark.parametrize("scheme", ["", "ram://"])
def test_convert_reads_every_format(agz, tmp_path, scheme):
    folder = files.path_of(f"ram://{tmp_path.name}/in" if scheme else tmp_path / "in")
    for name, data in PACKED.items():
        files.write(folder / name, data)
    result = main.convert(agz.model, tmp_path / "out", folder)
    assert (result.games, result.duplicates) == (1, 3 * len(PACKED) - 1)
    assert (result.skipped, result.passed_over) == (0, 0)


def test_other_files_are_counted_and_named_safely(agz, tmp_path, caplog):
    members = {
        "games/": b"",
        "../outside": GAME,
        "__MACOSX/games/._0.sgf": b"\0\5\x16\7",
        "\x1b[2J\nWarning" + "x" * 5000: b"text",
        **{f"photo{number}.jpg": b"\xff\xd8" for number in range(100)},
    }
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "games.zip").write_bytes(zip_of(members))
    (folder / "more.7z").write_bytes(b"7z\xbc\xaf")
    (folder / "empty.zip").touch()
    with caplog.at_level(logging.WARNING, "kosumi"):
        result = main.convert(agz.model, tmp_path / "out", folder)
    assert (result.games, result.skipped, result.passed_over) == (1, 1, 103)
    for name in ("more.7z", "empty.zip", "games.zip/__MACOSX/games/._0.sgf", "83 more files"):
        assert name in caplog.text
    assert len(caplog.messages) == notices.MAX_PASSED_OVER_NAMED + 2
    assert all(line.isprintable() and len(line) < 400 for line in caplog.messages)
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize("name", ["a.ZIP", "c.TGZ", "d.tar.bz2", "e.tar.XZ", "f.sgf.GZ"])
def test_damage_never_changes_or_loses_a_game_in_silence(read, name):
    whole, rng = PACKED[name], random.Random(0)
    for _ in range(60):
        at = rng.randrange(8, len(whole))
        cut, changed = whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        for found in (read(cut), read(changed)):
            is_reported = any(isinstance(file, Unread) for file in found)
            assert is_reported or b"".join(file.data for file in found) == GAME * 3


@pytest.mark.parametrize("tail", [b"", b"games", b"?" * 2048])
def test_a_cut_tar_gives_its_first_files_and_a_reason(read, tail):
    first, second, rest = read(tar_of(GAMES)[:2048] + tail)
    assert first.data == second.data == GAME
    assert "damaged or cut short" in rest.reason


def flipped(data, at, bit=0):
    damaged = bytearray(data)
    damaged[at] ^= 1 << bit
    return bytes(damaged)


# Each archive has a flipped bit in the checksum that its compression ends with.
FAILING = {
    "gz": flipped(gz_of(tar_of(GAMES)), -8),
    "bz2": flipped(bz2.compress(tar_of(GAMES)), -2),
    "xz": flipped(lzma.compress(tar_of(GAMES)), -12),
}


@pytest.mark.parametrize("kind", FAILING)
def test_an_archive_that_fails_its_checksum_gives_no_file_and_costs_no_other(read, kind):
    [refused] = read(FAILING[kind])
    assert "damaged" in refused.reason
    refused, sound = read(gz_of(tar_of({"inner": FAILING[kind], "sound.sgf": GAME})))
    assert (refused.name.endswith("archive/inner"), sound.data) == (True, GAME)


def test_a_checksum_covers_the_archives_within(read):
    [refused] = read(flipped(gz_of(tar_of({"a.zip": zip_of(GAMES)})), -8))
    assert isinstance(refused, Unread)


def test_no_game_of_a_damaged_archive_is_stored(agz, tmp_path):
    (tmp_path / "damaged.tar.gz").write_bytes(FAILING["gz"])
    (tmp_path / "sound.sgf").write_text("(;SZ[5];B[aa])")
    result = main.convert(agz.model, tmp_path / "out", tmp_path)
    assert (result.games, result.skipped, len(plain_examples(tmp_path / "out"))) == (1, 1, 1)


def random_files(count, size):
    rng = random.Random(0)
    return {f"{n}.sgf": bytes(rng.choices(b"abcde;BW[]", k=size)) for n in range(count)}


def test_damage_that_looks_like_a_cut_changes_no_file(read):
    members = random_files(3, 60)
    whole, looked_cut = gz_of(tar_of(members)), 0
    for at, bit in itertools.product(range(10, len(whole)), range(8)):
        *given, last = read(flipped(whole, at, bit))
        assert all(file.data in members.values() for file in given)
        looked_cut += isinstance(last, Unread) and "the rest of" in last.name
    assert looked_cut


def test_a_download_that_is_cut_short_gives_its_first_files_and_names_the_rest(read):
    members = random_files(20, 5000)
    whole = gz_of(tar_of(members))
    *given, rest = read(whole[: len(whole) * 21 // 40])
    assert [file.data for file in given] == list(members.values())[:10]
    assert rest.name.startswith("the rest of")


@pytest.mark.parametrize(("packed", "count"), [(PACKED["c.TGZ"], 3), (FAILING["gz"], 0)])
def test_a_pipe_is_verified_too(packed, count):
    reading, writing = os.pipe()
    os.write(writing, packed)
    os.close(writing)
    found = list(archives.read(Path(f"/dev/fd/{reading}"), LIMIT))
    os.close(reading)
    assert sum(isinstance(file, File) for file in found) == count


def test_an_interruption_does_not_wait_for_the_checksum(tmp_path):
    (tmp_path / "a.tgz").write_bytes(PACKED["c.TGZ"])
    assert list(archives.read(tmp_path / "a.tgz", LIMIT, interrupted=lambda: True)) == []


def test_a_bad_zip_member_costs_no_other(read):
    packed = bytearray(zip_of(GAMES, zipfile.ZIP_STORED).replace(b"B[cc]", b"B[dd]", 1))
    packed[packed.rindex(b"PK\1\2") + 8] |= archives.ZIP_ENCRYPTED_FLAG
    damaged, sound, encrypted = read(packed)
    assert "damaged" in damaged.reason
    assert sound.data == GAME
    assert "encrypted" in encrypted.reason


def test_a_zip_method_without_a_bound_on_memory_is_refused(read):
    assert "unpack the archive first" in read(zip_of(GAMES, zipfile.ZIP_BZIP2))[0].reason


def test_a_link_is_not_followed(read):
    link = tarfile.TarInfo("link.sgf")
    link.type, link.linkname = tarfile.SYMTYPE, "games/0.sgf"
    assert "link" in read(link.tobuf() + tar_of(GAMES))[0].reason


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_a_member_past_the_limit_costs_no_other(read, pack):
    large, small = read(pack({"large.sgf": bytes(LIMIT + 1), "small.sgf": GAME}))
    assert "limit of 1 MB" in large.reason
    assert small.data == GAME


def test_a_compressed_file_is_read_only_up_to_the_limit(read):
    [refused] = read(bz2.compress(bytes(LIMIT)) * 10_000)
    assert isinstance(refused, Unread)


@pytest.mark.parametrize(
    "pack",
    [
        zip_of,
        lambda members: gz_of(tar_of(members)),
        lambda members: tar_of({"inner.zip": zip_of(members)}),
    ],
)
def test_a_bomb_of_many_files_is_given_up_early(read, pack):
    *before, refused = read(pack({f"{number}.sgf": bytes(LIMIT) for number in range(12)}))
    assert len(before) <= 3
    assert "200 times its size" in refused.reason


def test_nesting_is_limited(read):
    packed = GAME
    for _ in range(archives.MAX_LAYERS):
        packed = gz_of(packed)
    assert isinstance(read(packed)[0], File)
    assert "more than 5 times" in read(gz_of(packed))[0].reason
