"""The shape of a large file, from its separators alone. Looking at each row would take several times as long."""

from collections.abc import Sequence

import numpy as np

_TYPED_BYTES = 500_000
_PIECE_BYTES = 1 << 20
_ODD = np.uint64(0x9E3779B97F4A7C15)


def plain_shape(content: bytes, start: int, separator: str, titles: Sequence[str]) -> tuple[int, int, bool] | None:
    """The rows after `start`, the cells in the widest, and whether all have that many.

    None if the rows need a closer look: the file is small enough to have been typed, a line break is
    quoted or unusual, or a row may have something beyond the last title.
    """
    if len(content) <= _TYPED_BYTES:
        return None
    mark = separator.encode()
    others = bytes(set(range(256)) - {*mark, *b'"\r\n'})
    pieces = range(start, len(content), _PIECE_BYTES)
    outline = b"".join(content[at : at + _PIECE_BYTES].translate(None, others) for at in pieces)
    if b'"' in outline:
        parts = outline.replace(b'""', b"").split(b'"')
        if len(parts) % 2 == 0 or b"".join(parts[1::2]).strip(mark):
            return None
        outline = b"".join(parts[::2])
    ending = b"\r\n" if b"\r" in outline else b"\n"
    last = b"" if content.endswith(ending) else ending
    outline += last
    rows, first = outline.count(b"\n"), outline[: outline.index(b"\n") + 1]
    width = first.count(mark) + 1
    even = len(outline) == rows * len(first) and outline == (mark * (width - 1) + ending) * rows
    if not even and b"\r" in outline and outline.count(b"\r") != outline.count(b"\r\n"):
        return None
    titled = max(position for position, title in enumerate(titles) if title) + 1
    if even and width == titled:
        return rows, len(titles), width == len(titles)
    if mark * titled not in outline:
        return rows, len(titles), False
    # Some programs end every row with a separator.
    padded = content.count(mark + ending, start) + content.endswith(mark)
    return (rows, width, True) if even and padded == rows and width == titled + 1 >= len(titles) else None


def surely_unique(content: bytes, start: int, separator: str, position: int, width: int) -> bool:
    """Whether the cells of a column all differ in their first or last 8 bytes. False if the rows are not all alike.

    Making a string of each id would take several times as long as reading the rest of a log.
    """
    hashes = []
    while start < len(content):
        end = content.find(b"\n", start + _PIECE_BYTES) + 1 or len(content)
        piece = content[start:end].replace(b"\r", b"").rstrip(b"\n") + b"\n" + bytes(8)
        letters = np.frombuffer(piece, np.uint8)
        ends = np.flatnonzero((letters == ord(separator)) | (letters == ord("\n")))
        if len(ends) % width or (letters[ends[width - 1 :: width]] != ord("\n")).any():
            return False
        first, after = np.append(0, ends[:-1] + 1)[position::width], ends[position::width]
        words = np.ndarray(len(piece) - 7, "<u8", piece, strides=(1,))
        # Shifting drops the bytes that lie beyond a short cell.
        beyond = (8 * np.clip(8 - (after - first), 0, 7)).astype(np.uint64)
        head, tail = words[first] << beyond, words[np.maximum(after - 8, first)] << beyond
        hashes.append((head ^ (head >> np.uint64(29))) * _ODD + tail)
        start = end
    return bool(hashes and np.diff(np.sort(np.concatenate(hashes))).all())
