"""A request's body as it came, and its fields once it is decoded."""

import os
import zlib
from collections.abc import Mapping, Sequence
from hashlib import file_digest
from io import BufferedReader
from typing import IO, Any, cast

from cartserve.data.formats.json_text import json_too_large, parse_json
from cartserve.data.formats.kinds import GZIP
from cartserve.data.limits import Limits
from cartserve.errors import BadInput, quoted
from cartserve.server.tasks.uploads import UnreadField, Upload

Content = bytes | IO[bytes]
"""What is long lies in a temporary file."""

_TEXT_FIELDS = frozenset(
    "target task weight group time wanted positive_class by algorithm name description".split()
    + "decimal date_order encoding separator sheet ragged_rows timezone like".split()
    + "reference metric key".split()
)
_FILE_TYPES = ("text/csv", "text/tab-separated-values", "application/vnd.")
_SHORT_BYTES = 1 << 14
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.seek(0, os.SEEK_END)


def bytes_of(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    content.seek(0)
    return content.read()


class Body:
    """Either `content`, or a form with its `texts`, its `files` and the main one's name."""

    def __init__(
        self,
        content: Content = b"",
        content_type: str = "",
        texts: Mapping[str, str] | None = None,
        files: Mapping[str, IO[bytes]] | None = None,
        file_name: str | None = None,
        encoding: str = "",
    ) -> None:
        self.content, self.content_type, self.encoding = content, content_type, encoding
        self.texts, self.files, self.file_name = texts, files or {}, file_name

    @property
    def contents(self) -> Sequence[Content]:
        return [self.content, *self.files.values()]

    @property
    def has_files(self) -> bool:
        return bool(self.files) or not isinstance(self.content, bytes)

    @property
    def is_short(self) -> bool:
        """So short that decoding it takes only a moment."""
        content = self.content
        is_plain = self.texts is None and not self.encoding
        return is_plain and isinstance(content, bytes) and len(content) < _SHORT_BYTES

    def file_sha256(self) -> str | None:
        """Of the part `file`, if there is one."""
        if (file := self.files.get("file")) is None:
            return None
        file.seek(0)
        return file_digest(cast(BufferedReader, file), "sha256").hexdigest()

    def decoded(self, limits: Limits) -> Upload:
        if self.texts is not None:
            texts = ((name, text) for name, text in self.texts.items() if text)
            fields = {name: _form_field(name, text, limits) for name, text in texts}
            if "like" in fields:  # Only then is there a field to drop.
                fields |= {name: None for name, text in self.texts.items() if text == "null"}
            return Upload(fields, limits, self.files)
        content = self.unpacked(limits)
        if content.startswith(GZIP):
            raise BadInput("The body is gzipped. Say so with `Content-Encoding: gzip`.")
        if self.content_type.startswith(_FILE_TYPES) and not content.startswith(b"{"):
            raise BadInput("Send a file as the multipart part `file`: curl -F file=@table.csv.")
        return Upload.from_json(content, limits)

    def unpacked(self, limits: Limits) -> bytes:
        """Give the content, without its `Content-Encoding`."""
        if not self.encoding:
            return bytes_of(self.content)
        unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            content = unpacker.decompress(bytes_of(self.content), limits.most_json_bytes + 1)
        except zlib.error as error:
            raise BadInput(f"The body is not valid {self.encoding}: {error}.") from None
        if len(content) > limits.most_json_bytes:
            raise json_too_large(limits)
        if not unpacker.eof or unpacker.unused_data:
            raise BadInput(f"The body is not one whole {self.encoding} stream.")
        return content

    def close(self) -> None:
        for content in self.contents:
            if not isinstance(content, bytes):
                content.close()


def _form_field(name: str, text: str, limits: Limits) -> Any:
    if name.endswith("file"):
        raise BadInput(f"`{name}` must be a file, not text: curl -F {name}=@table.csv.")
    if name in _TEXT_FIELDS:
        return text
    what = f"The form field {quoted(name)}, which takes JSON text,"
    try:
        return parse_json(text.encode(errors="replace"), limits, what)
    except BadInput as error:
        return UnreadField(error)
