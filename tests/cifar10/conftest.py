"""A miniature CIFAR-10 in both official layouts, and a loopback mirror."""

import hashlib
import http.server
import struct
import tarfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from autograder.cifar10 import official, splits
from autograder.cifar10.batch import SAMPLE

COUNT = 4


def python2_pickle(labels, planes):
    """A batch as Python 2 wrote it, with strings that Python 3's pickler cannot produce."""
    return b"".join(
        [
            b"\x80\x02}q\x01(U\x0bbatch_labelq\x02U\x05batchq\x03U\x06labelsq\x04]q\x05(",
            *(b"K" + bytes([label]) for label in labels),
            b"eU\x04dataq\x06cnumpy.core.multiarray\n_reconstruct\nq\x07cnumpy\nndarray\nq\x08K\x00\x85U\x01b\x87R",
            b"(K\x01K" + bytes([COUNT]) + b"M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R",
            b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89",
            b"T" + struct.pack("<i", planes.size) + planes.tobytes() + b"tbu.",
        ]
    )


@pytest.fixture(autouse=True)
def no_real_mirrors(monkeypatch):
    monkeypatch.setattr(official, "MIRRORS", ())
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def miniature(tmp_path, monkeypatch):
    """Four images a batch, published as folders and archives in `.root`, in the place of the real set."""
    rng, root = np.random.default_rng(0), tmp_path / "published"
    images = rng.integers(256, size=(6, COUNT, 32, 32, 3), dtype=np.uint8)
    labels = rng.integers(10, size=(6, COUNT), dtype=np.uint8)
    binary, python = root / official.BINARY_FOLDER, root / official.PYTHON_FOLDER
    binary.mkdir(parents=True)
    python.mkdir()
    digests = {}
    for name, batch_images, batch_labels in zip(official.BATCHES, images, labels, strict=True):
        planes = batch_images.transpose(0, 3, 1, 2).reshape(COUNT, -1)
        records = np.column_stack([batch_labels, planes]).tobytes()
        (binary / f"{name}.bin").write_bytes(records)
        (python / name).write_bytes(python2_pickle(batch_labels, planes))
        digests[name] = hashlib.sha256(records).hexdigest()
    for folder, name in (binary, "binary.tar.gz"), (python, "python.tar.gz"):
        with tarfile.open(root / name, "w:gz") as archive:
            archive.add(folder, folder.name)
    archive = (root / "binary.tar.gz").read_bytes()
    monkeypatch.setattr(official, "BATCHES", digests)
    monkeypatch.setattr(official, "RECORDS_PER_BATCH", COUNT)
    monkeypatch.setattr(official, "ARCHIVE_BYTES", len(archive))
    monkeypatch.setattr(official, "ARCHIVE_SHA256", hashlib.sha256(archive).hexdigest())
    monkeypatch.setattr(splits, "VALIDATION", 3)
    return SimpleNamespace(root=root, images=images, labels=labels, archive=archive)


@pytest.fixture
def datasets(tmp_path):
    """A course's `datasets`, with an empty file for the sample."""
    folder = tmp_path / "course" / "datasets"
    folder.mkdir(parents=True)
    (folder / SAMPLE).touch()
    return folder


@pytest.fixture
def mirrors(miniature, monkeypatch):
    """`mirrors("missing", "good")` sets mirrors that behave so, and returns the list of those asked."""
    asked = []

    class Mirror(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            kind, archive = self.path[1:], miniature.archive
            asked.append(kind)
            if kind == "hangs-up":
                return
            body = {"good": archive, "cut": archive[:1000], "altered": archive[::-1]}.get(kind, b"")
            self.send_response({"missing": 404, "moved": 302}.get(kind, 200))
            self.send_header("Location", "/good")
            self.send_header("Content-Length", str(len(archive) if body else 0))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def use(*kinds):
            urls = tuple(f"http://127.0.0.1:{server.server_port}/{kind}" for kind in kinds)
            monkeypatch.setattr(official, "MIRRORS", urls)
            return asked

        yield use
        server.shutdown()
