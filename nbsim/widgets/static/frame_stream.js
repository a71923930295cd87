// Decodes the packets of frame_stream.py, which describes their format.

const [TILE_WIDTH, TILE_HEIGHT] = [8, 4]; // pixels

async function inflatePacket(packet) {
  const { readable, writable } = new DecompressionStream("deflate");
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  writer.write(packet);
  writer.close();
  const chunks = [];
  for (let result; !(result = await reader.read()).done; ) chunks.push(result.value);
  const bytes = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  chunks.reduce((offset, chunk) => (bytes.set(chunk, offset), offset + chunk.length), 0);
  return bytes;
}

// Return the frames of a packet. Each must be passed to FrameBuffer.applyFrame, in order, even if
// it is never shown.
async function decodePacket(packet) {
  const bytes = await inflatePacket(packet);
  let offset = 0;
  const readBytes = (count) => bytes.subarray(offset, (offset += count));
  const header = new TextDecoder().decode(readBytes(bytes.indexOf(10) + 1));
  const { frames, colors: colorCount, depth } = JSON.parse(header);
  const imageFrames = frames.filter((frame) => frame.size);
  for (const frame of imageFrames) {
    frame.columnCount = Math.ceil(frame.size[0] / TILE_WIDTH);
    frame.rowCount = Math.ceil(frame.size[1] / TILE_HEIGHT);
    frame.mask = readBytes(frame.columnCount * Math.ceil(frame.rowCount / 8));
  }
  const rgba = new Uint8Array(4 * colorCount).fill(255);
  for (let k = 0; k < colorCount; k++) rgba.set(readBytes(3), 4 * k);
  const pixelCount = (bytes.length - offset) / depth;
  let indices = readBytes(pixelCount);
  if (depth > 1) indices = new Uint32Array(indices);
  for (let shift = 8; shift < 8 * depth; shift += 8) {
    const plane = readBytes(pixelCount);
    for (let k = 0; k < pixelCount; k++) indices[k] |= plane[k] << shift;
  }
  const source = { palette: new Uint32Array(rgba.buffer), indices, cursor: 0 };
  for (const frame of imageFrames) frame.source = source;
  return frames;
}

// The pixels of the last frame that was applied.
class FrameBuffer {
  applyFrame({ size, columnCount, rowCount, mask, source }) {
    if (!size) return;
    const [width, height] = [columnCount * TILE_WIDTH, rowCount * TILE_HEIGHT];
    if (this.image?.width !== width || this.image.height !== height) this.image = new ImageData(width, height);
    const pixels = new Uint32Array(this.image.data.buffer);
    let { palette, indices, cursor } = source;
    for (let y = 0; y < height; y++) {
      const row = Math.floor(y / TILE_HEIGHT);
      const [maskOffset, bit] = [(row >> 3) * columnCount, 128 >> (row & 7)];
      for (let column = 0; column < columnCount; column++) {
        if (!(mask[maskOffset + column] & bit)) continue;
        const start = y * width + column * TILE_WIDTH;
        for (let k = start; k < start + TILE_WIDTH; k++) pixels[k] = palette[indices[cursor++]];
      }
    }
    source.cursor = cursor;
  }

  paintCanvas(canvas, [width, height]) {
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d").putImageData(this.image, 0, 0);
  }
}
