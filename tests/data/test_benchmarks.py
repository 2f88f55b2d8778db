import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dglkepa.data import benchmarks
from dglkepa.data.benchmarks import BENCHMARKS, Benchmark
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

FILES = {"t.txt": b"a\tr\tb\r\nb\tr\tc\r\n", "dev.txt": b"a\tr\tc\n", "x.txt": b"c\tr\ta\n"}
MD5S = tuple(hashlib.md5(content).hexdigest() for content in FILES.values())


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"Release/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server on loopback, whose `offer` makes some downloads the benchmark "toy-1"."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            content = pages[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    def offer(downloads, sha256=None):
        pages.update({f"/{name}": content for name, content in downloads.items()})
        urls = [f"http://127.0.0.1:{served.server_port}/{name}" for name in downloads]
        monkeypatch.setitem(BENCHMARKS, "toy-1", Benchmark(dict.fromkeys(urls, sha256), MD5S))

    monkeypatch.setenv(benchmarks.CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.offer, served.folder = 0, offer, tmp_path / "cache" / "toy-1"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    "downloads", [{"a": tar(FILES | {"README": b"hello"})}, {"a": zipped(FILES)}, FILES]
)
def test_a_benchmark_is_downloaded_once_and_quietly(server, named, capfd, downloads):
    server.offer(downloads)
    for name in ("toy-1", "TOY1"):
        facts = read_facts(name)
        assert named(facts) == [("a", "r", "b"), ("b", "r", "c")]
        assert named(facts, "test") == [("c", "r", "a")]
    assert server.requests == len(downloads)
    assert {path.name for path in server.folder.iterdir()} == {"train.txt", "valid.txt", "test.txt"}
    assert capfd.readouterr() == ("", "")


def test_progress_goes_to_standard_error(server, capsys):
    archive = tar(FILES)
    server.offer({"a": archive}, hashlib.sha256(archive).hexdigest())
    read_facts("toy-1", ReadOptions(progress=True))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "100%" in printed.err


@pytest.mark.parametrize(
    ("archive", "sha256"), [(tar(FILES), "0" * 64), (tar(FILES | {"x.txt": b"b\tr\ta\n"}), None)]
)
def test_a_wrong_checksum_leaves_nothing(server, archive, sha256):
    server.offer({"a": archive}, sha256)
    with pytest.raises(InputError, match="did not match its checksum"):
        read_facts("toy-1")
    assert list(server.folder.iterdir()) == []


def test_offline_the_error_says_where_to_put_the_files(server):
    server.offer(FILES)
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"download failed.*train\.txt.*DGLKEPA_CACHE") as error:
        read_facts("toy-1")
    assert str(server.folder) in str(error.value)
    for name, content in zip(("train", "valid", "test"), FILES.values(), strict=True):
        (server.folder / f"{name}.txt").write_bytes(content)
    assert len(read_facts("toy-1").known()) == 4


def test_a_file_comes_before_a_benchmark_of_its_name(server, write, read, tmp_path, monkeypatch):
    server.offer(FILES)
    write("x\tr\ty\n", "toy-1")
    monkeypatch.chdir(tmp_path)
    assert read("toy-1") == [("x", "r", "y")]


def test_a_misspelt_benchmark():
    with pytest.raises(InputError, match=r"no file or folder wn18r\..*wn18rr"):
        read_facts("wn18r")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_checksums_are_those_of_the_published_files(benchmark_folder, name):
    folder = benchmark_folder(name)
    for split, md5 in zip(("train", "valid", "test"), BENCHMARKS[name].md5s, strict=True):
        [path] = folder.glob(f"{split}.txt*")
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        line_ends = (content, content.replace(b"\n", b"\r\n"))
        assert md5 in [hashlib.md5(each).hexdigest() for each in line_ends]
