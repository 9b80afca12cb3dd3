import bz2
import gzip
import io
import lzma
import pickle
import random
import struct
import tarfile
import zipfile
import zlib

import pyarrow as pa
import pytest

from tests.pgn_samples import game, gathered, numbered_games, read
from whatwins.errors import DataError
from whatwins.sources.files.finding import file_sources, read_stream
from whatwins.sources.files.streams import as_utf8, decode_text
from whatwins.sources.source import ReadOptions
from whatwins.workers import Workers

TEXT = numbered_games(3000).encode()


def zst(data):
    return pa.compress(data, "zstd", asbytes=True)


def pzstd_frames(data, size=100_000):
    frames = [zst(data[at : at + size]) for at in range(0, len(data), size)]
    return [struct.pack("<3I", 0x184D2A50, 4, len(frame)) + frame for frame in frames]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def halves(data):
    middle = data.index(b"[Event", len(data) // 4)
    return {"a.pgn": data[:middle], "b/c.PGN": data[middle:]}


PACKERS = {
    "zst": zst,
    "pzstd": lambda data: b"".join(pzstd_frames(data)),
    "gz": gzip.compress,
    "gz joined": lambda data: gzip.compress(data[:1000]) + gzip.compress(data[1000:]),
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zip": lambda data: zipped(halves(data)),
    "zip stored": lambda data: zipped(halves(data), zipfile.ZIP_STORED),
    "tar": lambda data: tarred(halves(data)),
    "tar.gz": lambda data: gzip.compress(tarred(halves(data))),
    "zst in zip": lambda data: zipped({"a.pgn.zst": zst(data)}),
    "utf-16 in gz": lambda data: gzip.compress(data.decode().encode("utf-16"), 1),
}


class Trickle:
    """As a network gives bytes: a few at a time, and never again."""

    def __init__(self, data):
        self.stream, self.dice = io.BytesIO(data), random.Random(0)

    def read(self, size):
        return self.stream.read(min(size, self.dice.choice([1, 7, 5000])))


def read_path(path):
    return gathered(batch for source in file_sources(path) for batch in source.read(ReadOptions(), Workers()))


@pytest.mark.parametrize("packing", PACKERS)
def test_an_archive_is_known_by_its_bytes_and_need_not_seek(packing):
    packed = PACKERS[packing](TEXT)
    batches = list(read_stream(Trickle(packed), "download", ReadOptions(), Workers()))
    assert gathered(batches) == read(TEXT)
    assert sum(batch.bytes_read for batch in batches) == pytest.approx(len(packed), abs=tarfile.RECORDSIZE)


def test_a_truncated_zip_is_named_as_such():
    with pytest.raises(DataError, match=r"week\.zip is truncated"):
        read(PACKERS["zip"](TEXT)[:-100], "week.zip")


@pytest.mark.parametrize("packing", [packing for packing in PACKERS if "zip" not in packing])
def test_a_truncated_archive_gives_whole_games_and_a_warning(packing):
    packed = PACKERS[packing](TEXT)
    reading = read(packed[: len(packed) * 4 // 5])
    assert 1000 < len(reading.table) < 3000
    assert reading.table == read(TEXT).table.slice(0, len(reading.table))
    assert ["truncated" in warning for warning in reading.warnings] == [True]
    assert reading.problems == []


def test_every_whole_game_before_a_cut_is_kept():
    cut = gzip.compress(TEXT)[:9000]
    assert len(read(cut).table) == zlib.decompressobj(31).decompress(cut).count(b"# 1-0")


def test_a_cut_between_frames_is_noticed():
    reading = read(b"".join(pzstd_frames(TEXT)[:2]))
    assert len(reading.table) == TEXT[:200_000].count(b"# 1-0")
    assert "truncated" in reading.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("packing", ["zst", "gz", "bz2", "zip", "tar.gz"])
def test_an_archive_cut_or_spoiled_anywhere_gives_games_or_a_clear_error(packing):
    packed, dice = PACKERS[packing](TEXT[:2000]), random.Random(1)
    for at in dice.sample(range(len(packed)), 25):
        for spoiled in (packed[:at], packed[:at] + dice.randbytes(2) + packed[at + 2 :]):
            try:
                reading = read(spoiled)
            except DataError as error:
                assert "games.pgn" in str(error)
            else:
                assert len(reading.table) or reading.warnings


def test_a_wrong_checksum_is_an_error():
    packed = bytearray(gzip.compress(TEXT))
    packed[-6] ^= 1
    with pytest.raises(DataError, match=r"Cannot unpack games\.pgn"):
        read(bytes(packed))


def test_half_a_row_of_a_truncated_table_is_not_read():
    rows = "".join(f"w{number},b,1-0,1500\n" for number in range(5000))
    packed = gzip.compress(f"White,Black,Result,WhiteElo\n{rows}".encode(), 0)
    reading = read(packed[: packed.index(b"w4000,b,1-0,15") + 14], "games.csv.gz")
    assert reading["white_rating"] == [1500] * 4000
    assert "truncated" in reading.warnings[-1]


def test_a_zip_names_the_member_of_a_problem_and_those_passed_over():
    members = {"read me.md": b"Hello", "__MACOSX/._a.pgn": b"\0", "a.pgn": game("1. e5 1-0")}
    reading = read(zipped(members), "week.zip")
    assert [problem.file for problem in reading.problems] == ["week.zip/a.pgn"]
    assert reading.warnings == ["Passed over in week.zip, as not files of games: read me.md."]


def test_max_games_spans_the_members_of_an_archive():
    assert len(read(zipped(halves(TEXT)), max_games=2000).table) == 2000


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"7z\xbc\xaf\x27\x1c\0", "7z or RAR"),
        (game().encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (b"Dear all,\nno games today.\n", "is not PGN"),
        (zipped({"photo.jpg": b"\xff\xd8\0"}), "no files of games"),
        (zst(zst(zst(zst(zst(TEXT))))), "packed more than 4 times"),
        (zst(b"{" + b" " * (1 << 20)) + zst(b"x" * (1 << 20)) * 10_000, "limit of 8 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(data, cause):
    with pytest.raises(DataError, match=cause):
        read(data)


def test_a_folder_gives_its_games_in_order_and_names_the_rest(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "again").symlink_to(tmp_path)
    (tmp_path / "a.PGN").write_text(game(White="a"))
    (tmp_path / "b" / "2021.01.pgn.gz").write_bytes(gzip.compress(game(White="b").encode()))
    (tmp_path / "c.txt").write_text(game(White="c"))
    (tmp_path / "d.pgn").write_text("")
    (tmp_path / "e.march.zip").write_bytes(zipped({"e.pgn": game(White="e")}))
    (tmp_path / "f.zip").write_bytes(zipped({"photo.jpg": b"\xff\xd8\0"}))
    (tmp_path / "notes.txt").write_text("Remember the clocks")
    (tmp_path / "._a.PGN").write_bytes(b"\0")
    reading = read_path(tmp_path)
    assert reading["white"] == ["a", "b", "c", "e"]
    assert reading.warnings[0].endswith("as not files of games: f.zip, notes.txt.")
    assert reading.warnings[1].endswith("d.pgn is empty.")


def test_a_missing_file_or_an_empty_folder_is_named(tmp_path):
    with pytest.raises(DataError, match="no files of games"):
        file_sources(tmp_path)
    (tmp_path / "games.pgn").touch()
    with pytest.raises(DataError, match=r"Did you mean games\.pgn"):
        file_sources(tmp_path / "gmes.pgn")


def test_a_source_travels_and_its_fingerprint_follows_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pgn").write_text(game())
    [source] = pickle.loads(pickle.dumps(file_sources("a.pgn")))
    monkeypatch.chdir(tmp_path.parent)
    assert gathered(source.read(ReadOptions(), Workers()))["plies"] == [7]
    assert file_sources(tmp_path / "a.pgn")[0].fingerprint == source.fingerprint
    (tmp_path / "a.pgn").write_text(game() * 2)
    assert file_sources(tmp_path / "a.pgn")[0].fingerprint != source.fingerprint


def test_standard_input_may_be_packed(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(zst(game().encode()))))
    assert read_path("-")["plies"] == [7]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_long_text_is_decoded_wherever_its_accents_fall(encoding):
    text = "plain\n" * 100_000 + "é€a" * 200_000
    assert as_utf8(Trickle(text.encode(encoding)), "text").read().decode() == text


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2, 30_000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("first", "second"), [("UTF-8", "Windows-1252"), ("Windows-1252", "UTF-8")])
def test_a_line_in_another_encoding_is_refused_by_its_number(first, second, line_end, rows):
    row = f"Inés,Chloë,1-0{line_end}"
    data = f"White,Black,Result{line_end}{row * rows}".encode(first) + row.encode(second)
    why = f"line 2 reads as {first}, but line {rows + 2} reads as {second}"
    with pytest.raises(DataError, match=rf"club\.csv: {why}\. Save it all as UTF-8"):
        read(data, "club.csv")


def test_a_byte_that_no_known_encoding_has_is_refused():
    with pytest.raises(DataError, match="line 2 is not Windows-1252 or UTF-8"):
        read(b"White,Black,Result\nM\x81ller,Bo,1-0\n", "club.csv")


def test_a_list_of_names_in_two_encodings_is_refused_too():
    with pytest.raises(DataError, match="line 2 reads as Windows-1252"):
        decode_text("Inés\n".encode() + "Chloë\n".encode("cp1252"))


def test_a_folder_is_read_in_natural_order(tmp_path):
    names = ["a.pgn", "B.pgn", "week.pgn", "week01.pgn", "Week2.pgn", "week10/2.pgn", "week10/11.pgn"]
    (tmp_path / "week10").mkdir()
    for name in names:
        (tmp_path / name).touch()
    assert [source.path for source in file_sources(tmp_path)] == [tmp_path / name for name in names]


@pytest.mark.parametrize("ending", ["whole", "cut in a frame", "cut in a header", "a plain frame"])
def test_threads_share_the_frames_of_a_dump_and_read_the_same(ending):
    text = numbered_games(400).encode()
    frames = [pa.compress(text[at : at + 9000], "zstd", asbytes=True) for at in range(0, len(text), 9000)]
    sized = [struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames]
    last = {"whole": sized[-1], "cut in a frame": sized[-1][:30], "cut in a header": sized[-1][:9]}
    data = b"".join([*sized[:-1], last.get(ending, frames[-1])])
    shared = read(data, jobs=8)
    assert shared == read(data)
    assert (len(shared.table) == 400) == (not shared.warnings) == ("cut" not in ending)
