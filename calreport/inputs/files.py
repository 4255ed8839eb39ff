"""A file's bytes, unpacked and within the size limit, and its text encoding."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path, PurePath

import charset_normalizer

from calreport import limits
from calreport.errors import InputError, quoted, suggestion

UNPACKERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def too_large(name: str, limit: int | None = None) -> InputError:
    limit = limit or limits.FILE_BYTES
    size = f"{limit / 2**30:g} GiB" if limit >= 2**30 else f"{limit / 2**20:g} MiB"
    return InputError(
        f"{name}: the file is over the limit of {size}, as stored or once unpacked. Keep only what is needed."
    )


def read_bytes(path: Path, name: str, limit: int | None = None) -> bytes:
    try:
        if not path.is_file():
            beside = [each.name for each in path.parent.iterdir() if each.is_file()] if path.parent.is_dir() else []
            raise InputError(f"{name}: no such file. {suggestion(path.name, sorted(beside), 'files in its folder')}")
        if path.stat().st_size > (limit or limits.FILE_BYTES):
            raise too_large(name, limit)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check its name and permissions.") from None


def unpack(raw: bytes, name: str) -> tuple[bytes, str]:
    """The content of a compressed file or of a plain one, and the suffix that tells its format."""
    path = PurePath(name.lower())
    try:
        if path.suffix == ".zip":
            archive = zipfile.ZipFile(io.BytesIO(raw))
            members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX" not in each.filename]
            if len(members) != 1:
                found = quoted(each.filename for each in members) or "nothing"
                raise InputError(f"{name}: a zip file must hold exactly one data file, but this holds {found}.")
            if members[0].file_size > limits.FILE_BYTES:
                raise too_large(name)
            return archive.read(members[0]), PurePath(members[0].filename.lower()).suffix
        if path.suffix in UNPACKERS:
            return inflate(raw, path.suffix, name), PurePath(path.stem).suffix
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: cannot be unpacked ({error}). Save or copy the file again.") from None
    return raw, path.suffix


def inflate(raw: bytes, suffix: str, name: str) -> bytes:
    pieces, size = [], 0
    with UNPACKERS[suffix](io.BytesIO(raw)) as stream:  # type: ignore[operator]
        while piece := stream.read(2**24):
            pieces.append(piece)
            if (size := size + len(piece)) > limits.FILE_BYTES:
                raise too_large(name)
    return b"".join(pieces)


def encoding_of(raw: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InputError(f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8.")
    return match.encoding


def read_text(raw: bytes, name: str) -> str:
    return raw.decode(encoding_of(raw, name)).removeprefix("\ufeff")
