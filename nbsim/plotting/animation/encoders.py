"""Streaming MP4 and GIF encoders, which hold only a few frames in memory.

Pyodide has neither PyAV nor threads. There `webcodecs.js` drives the browser's own H.264 encoder.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from nbsim.errors import NbsimError
from nbsim.plotting.options import Size
from nbsim.plotting.rendering.blitting import Pixels

IS_BROWSER = sys.platform == "emscripten"
# FFmpeg's enum values. Players guess any tag that is missing, which shifts the colours.
BT709, SRGB_TRANSFER, LIMITED_RANGE = 1, 13, 1
GIF_COLOR_COUNT = 128
# Little changes between frames, so lookahead is wasted, while a wide motion search finds the moved
# labels. This takes half the time of plain "veryfast", for a smaller file of the same quality.
X264_OPTIONS = {
    "preset": "veryfast",
    "x264-params": "qp=27:me=umh:merange=24:subme=1:keyint=300:bframes=0:scenecut=0:weightp=0:"
    "rc-lookahead=0:sync-lookahead=0",
}


def _encode_in_background(
    frames: Iterable[Pixels], encode_frame: Callable[[int, Pixels], None]
) -> None:
    """Call `encode_frame` on a worker thread while this thread renders the next frame."""
    if IS_BROWSER:
        for index, pixels in enumerate(frames):
            encode_frame(index, pixels)
        return
    with ThreadPoolExecutor(1) as executor:
        pending = executor.submit(lambda: None)
        for index, pixels in enumerate(frames):
            pending.result()  # FFmpeg can crash if it gets more input after a failed write
            pending = executor.submit(encode_frame, index, pixels)
        pending.result()


@cache
def _load_webcodecs() -> Any:
    from pyodide.code import run_js

    return run_js(Path(__file__).with_name("webcodecs.js").read_text(encoding="utf-8"))


def can_write_mp4() -> bool:
    """In a browser this needs an H.264 encoder, and stack switching (JSPI) to wait for it."""
    if not IS_BROWSER:
        return True
    from pyodide.ffi import can_run_sync, run_sync

    return can_run_sync() and run_sync(_load_webcodecs().isSupported)


def _write_mp4_with_webcodecs(path: Path, frames: Iterable[Pixels], size: Size, fps: float) -> None:
    from pyodide.ffi import JsException, run_sync, to_js

    if not can_write_mp4():
        raise NbsimError('This browser cannot encode an MP4. Use .save("film.gif").')
    encoder = _load_webcodecs().Mp4Encoder.new(*size, fps)
    try:
        for pixels in frames:
            run_sync(encoder.addFrame(to_js(pixels.ravel().data)))
        path.write_bytes(run_sync(encoder.finish()).to_bytes())
    except JsException as error:
        raise NbsimError(
            f"This browser failed to encode an MP4 of size={size}: {error.message.rstrip('.')}. "
            'Use a smaller size, or .save("film.gif").'
        ) from error
    finally:
        encoder.close()


def write_mp4(path: Path, frames: Iterable[Pixels], size: Size, fps: float) -> None:
    """Write H.264 in yuv420p, which slides and phones play. Both sides of `size` must be even."""
    (_write_mp4_with_webcodecs if IS_BROWSER else _write_mp4_with_pyav)(path, frames, size, fps)


def _write_mp4_with_pyav(path: Path, frames: Iterable[Pixels], size: Size, fps: float) -> None:
    import av

    with av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options=X264_OPTIONS,
            width=size[0],
            height=size[1],
            pix_fmt="yuv420p",
            colorspace=BT709,
            color_primaries=BT709,
            color_trc=SRGB_TRANSFER,
            color_range=LIMITED_RANGE,
            # By default x264's threads and memory scale with the core count, high on a server.
            # With more than one, `encode` returns at once, so encoding never waits for the GIL.
            thread_count=2 if size[0] * size[1] < 1e6 else 3,
            thread_type="FRAME",
        )
        reformatter = av.video.reformatter.VideoReformatter()

        def encode_frame(index: int, pixels: Pixels) -> None:
            frame = av.VideoFrame.from_numpy_buffer(pixels, format="rgba")
            frame = reformatter.reformat(
                frame, format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.pts = index
            container.mux(stream.encode(frame))

        _encode_in_background(frames, encode_frame)
        container.mux(stream.encode())


class _Palette:
    """A global GIF palette, quantised from sample frames. Index 0 is transparent."""

    def __init__(self, samples: Iterable[Pixels]) -> None:
        histogram = Counter[int]()
        for sample in samples:
            colors, counts = np.unique(sample.view("<u4"), return_counts=True)
            histogram.update(dict(zip(colors.tolist(), counts.tolist(), strict=True)))
        counts = np.array(list(histogram.values()))
        rgb = np.array(list(histogram), "<u4").view(np.uint8).reshape(-1, 4)[:, :3]
        # Flat areas keep their exact colours. The other entries are for antialiased edges.
        exact_colors = rgb[np.argsort(-counts)[: GIF_COLOR_COUNT // 4]]
        weighted = np.repeat(rgb, np.sqrt(counts).clip(max=30).astype(np.intp), axis=0)
        image = Image.fromarray(weighted[None]).quantize(GIF_COLOR_COUNT - len(exact_colors))
        quantised_colors = np.reshape(image.getpalette() or [], (-1, 3))
        self.colors = np.vstack([exact_colors, quantised_colors]).astype(np.float32)
        self._lookup_table = np.zeros(1 << 24, np.uint8)  # by RGB: the index, or 0 if unknown

    def find_indices(self, packed: NDArray[np.uint32]) -> NDArray[np.uint8]:
        """Return the index of the nearest palette colour for each packed RGBA pixel."""
        keys = packed & 0xFFFFFF
        new_keys = np.unique(keys[self._lookup_table[keys] == 0])
        rgb = new_keys.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.float32)
        # The squared distance |c - p|², less |p|², which does not affect the minimum.
        distances = (self.colors**2).sum(axis=1) - 2 * np.einsum("ik,jk", rgb, self.colors)
        self._lookup_table[new_keys] = distances.argmin(axis=1) + 1
        return self._lookup_table[keys]


def write_gif(path: Path, frames: Iterable[Pixels], samples: Iterable[Pixels], fps: float) -> None:
    """Write a looping GIF. Delays are whole centiseconds, varied so that they average 1 / `fps`.

    Each frame stores only the pixels that change. Pillow's `save` would hold all frames in memory.
    """
    palette = _Palette(samples)
    previous: Any = 0
    with path.open("wb", buffering=1 << 24) as file:  # in JupyterLite each write copies the file

        def encode_frame(index: int, pixels: Pixels) -> None:
            nonlocal previous
            packed, indices = pixels.view("<u4").ravel(), np.zeros(pixels.shape[:2], np.uint8)
            changed = np.flatnonzero(packed != previous)
            indices.ravel()[changed], previous = palette.find_indices(packed[changed]), packed
            image = Image.fromarray(indices)
            if index == 0:
                image.putpalette(bytes(3) + palette.colors.astype(np.uint8).tobytes())
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            box = image.getbbox() or (0, 0, 1, 1)
            delay = round((index + 1) * 100 / fps) - round(index * 100 / fps)
            options = {"duration": 10 * delay, "transparency": 0, "disposal": 1}  # 1: keep it
            file.writelines(GifImagePlugin.getdata(image.crop(box), box[:2], **options))

        _encode_in_background(frames, encode_frame)
        file.write(b";")  # the trailer
