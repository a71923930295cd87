"""Delta encoding of frames: only the tiles that differ from the previous frame are sent.

`static/frame_stream.js` decodes them. A video codec would send less, but browsers offer WebCodecs
only to HTTPS pages, and some do not have it.

A packet is one zlib stream of:
- a line of JSON: each frame's state and size in pixels, the palette size, and the bytes per index;
- for each frame, a mask with one bit per tile, and eight rows of tiles per byte;
- the palette, as RGB;
- the palette index of each pixel in a changed tile, in byte planes, the least significant first.
"""

import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbsim.plotting.rendering.blitting import Pixels

TILE_WIDTH, TILE_HEIGHT = 8, 4  # pixels
# During playback, antialiased edges are quantized. A colour's error is at most this fraction of its
# contrast with the background, so that faint lines survive, and at most this many levels of 255.
MAX_RELATIVE_ERROR = 0.25
MAX_COLOR_ERROR = 32
EXACT_COLOR_FRACTION = 0.005  # a colour that covers this fraction of the pixels is not quantized
# Changed pixels per frame, above which a high compression level would lower the frame rate.
FAST_COMPRESSION_THRESHOLD = 50_000

Colors = NDArray[np.uint32]  # packed RGBA
Integers = NDArray[np.intp]


class FrameStream:
    """The encoder. Every view of a widget receives every packet, so one stream serves them all."""

    def __init__(self) -> None:
        self._previous_frame = np.zeros((0, 0), np.uint32)
        self._lossy_tiles = np.zeros((0, 0), bool)  # those last sent with quantized colours
        self._packet_count = 0
        self._previous_number: int | None = None

    def request_keyframe(self) -> None:
        """Send the next frame whole, for a view that is new or has missed a packet."""
        self._previous_frame, self._previous_number = np.zeros((0, 0), np.uint32), None

    def encode_packet(
        self, frames: Iterable[tuple[dict[str, Any], Pixels | None]], lossless: bool = True
    ) -> tuple[dict[str, Any], bytes]:
        """Encode (state, pixels) pairs. Return the packet's sequence numbers and its bytes."""
        # With -1, the browser sees a gap in the sequence if this call fails partway.
        previous_number, self._previous_number = self._previous_number, -1
        metadata, masks, pixel_chunks = [], [], [np.zeros(0, np.uint32)]
        for state, frame in frames:
            metadata.append({"state": state, "size": None if frame is None else frame.shape[1::-1]})
            if frame is not None:
                dirty_tiles = self._diff_frame(frame, lossless)
                masks.append(np.packbits(dirty_tiles, axis=0).tobytes())
                is_dirty = dirty_tiles.repeat(TILE_HEIGHT, axis=0).ravel()
                tile_rows = self._previous_frame.reshape(-1, TILE_WIDTH)
                pixel_chunks.append(tile_rows.compress(is_dirty, axis=0).ravel())

        palette, pixel_counts, indices, run_lengths = _encode_runs(np.concatenate(pixel_chunks))
        if len(palette) and not lossless:
            samples, sample_counts = np.unique(self._previous_frame[::16, ::16], return_counts=True)
            background = samples[sample_counts.argmax()]
            palette, mapping = _quantize_palette(
                palette, pixel_counts / pixel_counts.sum(), background
            )
            indices = mapping[indices]
        depth = max(1, ((len(palette) - 1).bit_length() + 7) // 8)
        planes = [
            (indices >> 8 * k).astype(np.uint8).repeat(run_lengths).tobytes() for k in range(depth)
        ]
        header = json.dumps({"frames": metadata, "colors": len(palette), "depth": depth}) + "\n"
        sections = header.encode(), b"".join(masks), _to_rgb(palette).tobytes(), *planes
        is_fast = lossless or run_lengths.sum() > FAST_COMPRESSION_THRESHOLD * len(masks)
        packet = compress_sections(sections, level=1 if is_fast else 6)
        self._previous_number = self._packet_count = self._packet_count + 1
        return {"number": self._packet_count, "previous": previous_number}, packet

    def _diff_frame(self, frame: Pixels, lossless: bool) -> NDArray[np.bool_]:
        """Store `frame` as the previous frame, and return the mask of tiles to send."""
        height, width = frame.shape[:2]
        padding = [(0, -height % TILE_HEIGHT), (0, -width % TILE_WIDTH)]
        padded = np.pad(frame.view("<u4")[..., 0], padding, "edge")
        row_count, column_count = len(padded) // TILE_HEIGHT, padded.shape[1] // TILE_WIDTH
        if padded.shape == self._previous_frame.shape:
            is_row_changed = (padded != self._previous_frame).view(np.uint64) != 0  # 8 pixels each
            changed_tiles = is_row_changed.reshape(row_count, TILE_HEIGHT, column_count).any(axis=1)
        else:
            changed_tiles = self._lossy_tiles = np.ones((row_count, column_count), bool)
        self._previous_frame, inexact_tiles = padded, self._lossy_tiles | changed_tiles
        self._lossy_tiles = np.zeros_like(changed_tiles) if lossless else inexact_tiles
        return inexact_tiles if lossless else changed_tiles


def compress_sections(sections: Iterable[bytes], level: int) -> bytes:
    """Return one zlib stream. Each section ends a block, and so gets its own Huffman code."""
    compressor = zlib.compressobj(level)
    blocks = [compressor.compress(section) + compressor.flush(zlib.Z_BLOCK) for section in sections]
    return b"".join([*blocks, compressor.flush()])


def _to_rgb(colors: Colors) -> Pixels:
    return colors.view(np.uint8).reshape(-1, 4)[:, :3]


def _encode_runs(pixels: Colors) -> tuple[Colors, Integers, Integers, Integers]:
    """Return the palette, each colour's pixel count, and each run's palette index and length."""
    run_starts = np.flatnonzero(np.append(len(pixels) > 0, pixels[1:] != pixels[:-1]))
    run_lengths = np.diff(run_starts, append=len(pixels))
    palette, indices = np.unique(pixels[run_starts], return_inverse=True)
    return palette, np.bincount(indices, run_lengths).astype(np.intp), indices, run_lengths


def _quantize_palette(
    palette: Colors, frequencies: NDArray[Any], background: np.uint32
) -> tuple[Colors, Integers]:
    """Return a reduced palette, and the index in it of each colour of `palette`.

    Greedy: the most frequent colour that is still outside its tolerance is added next.
    """
    rgb = _to_rgb(palette).T.astype(np.int16, order="C")
    contrasts = abs(rgb - _to_rgb(np.array([background])).T).max(axis=0)
    tolerances = np.where(
        frequencies < EXACT_COLOR_FRACTION,
        np.minimum(contrasts * MAX_RELATIVE_ERROR, MAX_COLOR_ERROR),
        0,
    ).astype(np.int16)
    errors, substitutes = np.full(len(palette), 256, np.int16), np.arange(len(palette))
    for _ in range(256):
        priorities = frequencies * (errors > tolerances)
        if not priorities[next_index := priorities.argmax()]:
            break
        distances = abs(rgb - rgb[:, next_index, None]).max(axis=0)
        substitutes[distances < errors] = next_index
        np.minimum(errors, distances, out=errors)
    unmatched = np.flatnonzero(errors > tolerances)  # only if 256 colours were too few
    substitutes[unmatched] = unmatched
    retained, mapping = np.unique(substitutes, return_inverse=True)
    return palette[retained], mapping
