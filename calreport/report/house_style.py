"""An institution's logo and colour, and the authors' Markdown."""

import base64
import io
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image

from calreport import limits
from calreport.errors import InputError

LOGO_PIXELS = (1200, 400)
#: The most light that a colour may reflect and still have a contrast of 4.5 with white.
MAX_TEXT_LUMINANCE = 0.183


def read_asset(key: str, path: Path) -> bytes:
    try:
        if path.is_file() and path.stat().st_size <= limits.ASSET_BYTES:
            return path.read_bytes()
    except OSError:
        pass
    raise InputError(
        f"report.{key}: {path} is not a readable file of at most {limits.ASSET_BYTES // 2**20} MiB. "
        "Its path is relative to the study file or, for render, to --assets."
    )


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def logo_uri(path: Path) -> str:
    """Only the pixels are kept, so the file's metadata stays out of the report."""
    try:
        picture = Image.open(io.BytesIO(read_asset("logo", path)), formats=["PNG", "JPEG"]).convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        raise InputError(f"report.logo: {path.name} is not a PNG or JPEG picture.") from None
    picture.thumbnail(LOGO_PIXELS)
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    flat.save(packed := io.BytesIO(), "PNG")
    return data_uri("image/png", packed.getvalue())


def _channels(colour: str) -> list[float]:
    return [int(colour[index : index + 2], 16) / 255 for index in (1, 3, 5)]


def _colour(channels: list[float]) -> str:
    return "#" + "".join(f"{round(255 * each):02x}" for each in channels)


def tint(colour: str, strength: float) -> str:
    return _colour([1 - strength * (1 - each) for each in _channels(colour)])


def readable(colour: str) -> str:
    """The colour, darkened if need be until text in it can be read on white."""
    channels = _channels(colour)
    while (
        sum(weight * each**2.2 for weight, each in zip((0.2126, 0.7152, 0.0722), channels, strict=True))
        > MAX_TEXT_LUMINANCE
    ):
        channels = [0.95 * each for each in channels]
    return _colour(channels)


class _SafeMarkdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def markdown(source: str) -> Markup:
    """Emphasis, lists, code and web links. HTML, pictures and headings stay the text that they are."""
    return Markup(
        _SafeMarkdown("zero").enable(["emphasis", "list", "backticks", "link", "escape", "newline"]).render(source)
    )
