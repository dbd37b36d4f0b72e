"""Tell a file's format from how it starts."""

import re
from typing import IO

GZIP, PARQUET, ZIP, OLD_OFFICE = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
READABLE = "CSV or other delimited text, a workbook, Parquet, JSON Lines or a JSON list of records"

# Libraries for this also match two letters, and so take a column named BMI for a bitmap.
_FOREIGN = {
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0",
    "a PDF document": rb"%PDF-",
    "an ARFF file": rb"(?i:(\s*%[^\n]*\n)*+\s*@relation\s)",
    "an HTML page": rb"(?i:\s*<(!doctype html|html|table)\b)",
    "a Stata file": rb"<stata_dta>",
    "an XML document": rb"\s*<\?xml\s",
    "an SQLite database": rb"SQLite format 3\0",
    "an Arrow or Feather file": rb"ARROW1\0",
    "an encrypted Parquet file": rb"PARE.{0,3}\0",
    "an Avro file": rb"Obj\x01",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "a pickle": rb"\x80[\x02-\x05]",
    "an SPSS file": rb"\$FL[23]@",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file": rb"RD[AX][23]\n|X\n\0\0\0",
    "an archive other than zip or gzip": (
        rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]"
    ),
}
_OPENING_BYTES = 1 << 16


def opening_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    opening = file.read(_OPENING_BYTES)
    file.seek(0)
    return opening


def foreign_kind(opening: bytes) -> str | None:
    """What to call a file in a well-known format that is not read here."""
    opening = opening.removeprefix(b"\xef\xbb\xbf")
    found = (kind for kind, start in _FOREIGN.items() if re.match(start, opening, re.DOTALL))
    return next(found, None)
