"""An independent decoder of a widget's frame packets, which does what frame_stream.js does."""

import io
import json
import zlib

import numpy as np

TILE_WIDTH, TILE_HEIGHT = 8, 4


class FrameReader:
    frame_buffer = np.zeros((0, 0, 3), np.uint8)  # padded to whole tiles
    pixels = None  # of the last frame, as (height, width, RGB)

    def read_packet(self, packet):
        """Return each frame's state, paired with its pixels or None."""
        stream = io.BytesIO(zlib.decompress(packet))
        header, masks = json.loads(stream.readline()), []
        for width, height in filter(None, (frame["size"] for frame in header["frames"])):
            column_count, row_count = -(-width // TILE_WIDTH), -(-height // TILE_HEIGHT)
            bits = np.frombuffer(stream.read(column_count * -(-row_count // 8)), np.uint8)
            tiles = np.unpackbits(bits.reshape(-1, column_count), axis=0, count=row_count)
            masks.append(tiles.astype(bool).repeat(TILE_HEIGHT, axis=0))
        palette = np.frombuffer(stream.read(3 * header["colors"]), np.uint8).reshape(-1, 3)
        planes = np.frombuffer(stream.read(), np.uint8).reshape(header["depth"], -1)
        indices = sum(plane.astype(int) << 8 * k for k, plane in enumerate(planes))
        tile_rows, frames = palette.take(indices, axis=0).reshape(-1, TILE_WIDTH, 3), []
        for frame in header["frames"]:
            if size := frame["size"]:
                mask = masks.pop(0)
                shape = len(mask), TILE_WIDTH * mask.shape[1], 3
                is_same_size = self.frame_buffer.shape == shape
                buffer = self.frame_buffer.copy() if is_same_size else np.zeros(shape, np.uint8)
                changed_rows, tile_rows = np.split(tile_rows, [mask.sum()])
                buffer.reshape(*mask.shape, TILE_WIDTH, 3)[mask] = changed_rows
                self.frame_buffer, self.pixels = buffer, buffer[: size[1], : size[0]]
            frames.append((frame["state"], size and self.pixels))
        return frames
