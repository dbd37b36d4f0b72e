"""Legal requests that cost far more than their size suggests, and ways to send and watch them."""

import gzip
import io
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache

import httpx
import numpy as np
import openpyxl
import orjson
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.server import form

LONG_TEXT = "x" * 32_000


@cache
def parquet_of_one_text(rows=400_000):
    text = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [LONG_TEXT])
    table = pa.table({"text": text, "y": np.arange(rows) % 2 == 0})
    pq.write_table(table, out := io.BytesIO(), compression="zstd", store_schema=False)
    return out.getvalue()


def _workbook(cells):
    book = openpyxl.Workbook()
    for (row, column), value in cells.items():
        book.active.cell(row, column, value)
    book.save(out := io.BytesIO())
    return out.getvalue()


@cache
def workbook_of_one_text(rows=200_000):
    """Every row points at the one shared string."""
    parts = zipfile.ZipFile(io.BytesIO(_workbook({(1, 1): "text"})))
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    cell = '<row r="{0}"><c r="A{0}" t="s"><v>{1}</v></c></row>'
    cells = "".join(cell.format(row, int(row > 1)) for row in range(1, rows + 2))
    texts = f"<si><t>text</t></si><si><t>{LONG_TEXT}</t></si>"
    sheet = f"<worksheet {space}><sheetData>{cells}</sheetData></worksheet>"
    own = {"xl/sharedStrings.xml": f"<sst {space}>{texts}</sst>", "xl/worksheets/sheet1.xml": sheet}
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({name: parts.read(name) for name in parts.namelist()} | own).items():
            archive.writestr(name, content)
    return out.getvalue()


@cache
def workbook_with_a_stray_cell(columns=90):
    cells = {(1, column): f"c{column}" for column in range(1, columns + 1)}
    cells |= {(row, column): row * column % 7 for row in range(2, 22) for _, column in cells}
    return _workbook(cells | {(1_048_576, columns): "stray"})


@cache
def gzip_of_many_rows(rows=13_000_000):
    return gzip.compress(b"a,y\n" + b"1,2\n" * rows)


@cache
def json_of(n_bytes):
    """Records of one number, `x0`."""
    record = b'{"x0": 0.123456789, "note": "a few words"},'
    return b'{"data": [' + (record * (n_bytes // len(record)))[:-1] + b"]}"


def one_cell_rows(n_rows):
    return orjson.dumps({"X": [[row % 10] for row in range(n_rows)]})


def many_classes(client, n_classes=1000):
    labels = [f"class {number}" for number in range(n_classes)]
    X = [[number] for number in range(n_classes)]
    return client.train(X=X, y=labels, hyperparameters={"max_depth": -1})


def bushy_tree(client, n_rows=9000):
    """A model of 200 leaves, and a request for counterfactuals."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 8)).round(3).tolist(), rng.integers(2, size=n_rows).tolist()
    model = client.train(X=X, y=y, hyperparameters={"max_leaf_nodes": 200})
    return model, {"X": X, "wanted": 1}


def at_once(count, action):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(lambda _: action(), range(count)))


def drain(client, path, content):
    """The response, and the length of an answer that is too long to keep."""
    blocks = (content[start : start + (1 << 20)] for start in range(0, len(content), 1 << 20))
    headers = {"Content-Length": str(len(content))}
    with client.stream("POST", path, content=blocks, headers=headers) as response:
        return response, sum(
            map(len, response.iter_raw())
        ) if response.is_success else response.read()


@contextmanager
def abandoned(server, count, method, path, file=None, **fields):
    """Sends so many requests, whose clients leave when the block ends."""
    body = {"files": {"file": file}, "data": form(fields)} if file else {"json": fields or None}
    request: httpx.Request = server.client.build_request(method, path, **body)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    message = f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    connections = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(count)]
    try:
        for connection in connections:
            connection.sendall(message)
        yield
    finally:
        for connection in connections:
            connection.close()


class MemoryWatch:
    """The most that the API process held, and that its task processes held together."""

    def __init__(self, server, every=0.02):
        self._server, self._every, self._done = server, every, threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self.api = self.tasks = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _watch(self):
        api = psutil.Process(self._server.process.pid)
        while not self._done.wait(self._every):
            self.api = max(self.api, api.memory_info().rss)
            (inherited,) = [*map(_own_bytes, self._server.fork_servers())] or [0]
            held = [max(0, _own_bytes(each) - inherited) for each in self._server.task_processes()]
            self.tasks = max(self.tasks, sum(held))


def _own_bytes(process):
    with suppress(psutil.Error):
        memory = process.memory_info()
        return memory.rss - memory.shared
    return 0
