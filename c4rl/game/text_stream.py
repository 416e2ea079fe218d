"""Lines of text from bytes, however they were saved, and as soon as they arrive."""

import codecs
import io
from collections.abc import Iterator

LONGEST_LINE = 100_000  # characters; a longer line is cut to one more than this
_CHUNK = 1 << 18


def read_line_batches(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Batches of whole lines: as many as can be had without waiting."""
    data = stream.read1(_CHUNK)
    while 0 < len(data) < 4 and not data.endswith((b"\n", b"\r")) and (more := stream.read1(_CHUNK)):
        data += more
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(_encoding(data))("replace"), True)
    rest = ""
    while True:
        *lines, rest = (rest + decoder.decode(data, final=not data)).split("\n")
        rest = rest[: LONGEST_LINE + 1]
        if not data and rest:
            lines.append(rest)
        if lines:
            yield [line[: LONGEST_LINE + 1] for line in lines]
        if not data:
            return
        data = stream.read1(_CHUNK)


def _encoding(start: bytes) -> str:
    """Moves and scores are ASCII, so only the width of a character matters."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if start[:1] == b"\0" else "utf-8-sig"
