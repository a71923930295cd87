// An MP4 from the browser's H.264 encoder, for Pyodide. encoders.py evaluates this expression.
// WebCodecs returns bare samples, so the container (ISO/IEC 14496-12) is written here.
(() => {
  const CODEC = "avc1.42E034"; // Constrained Baseline, level 5.2: no B-frames, so no reordering
  const BITS_PER_PIXEL = 0.15, KEY_FRAME_INTERVAL = 300, MAX_QUEUE_SIZE = 4, TIMEOUT_MS = 30_000;
  const TIMESCALE = 90_000; // ticks per second
  const IDENTITY_MATRIX = [0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000];
  const MATRIX_CODES = { bt709: 1, bt470bg: 5, smpte170m: 6 }; // ITU-T H.273; 2 is unspecified

  // A number is a big-endian 32-bit field, a string is ASCII, and arrays are flattened.
  function packFields(...fields) {
    const parts = fields.flat(Infinity).map((field) => {
      if (typeof field === "number") return Uint8Array.of(field >> 24, field >> 16, field >> 8, field);
      return typeof field === "string" ? new TextEncoder().encode(field) : field;
    });
    const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    parts.reduce((offset, part) => (bytes.set(part, offset), offset + part.length), 0);
    return bytes;
  }

  function makeBox(type, ...fields) {
    const content = packFields(fields);
    return packFields(8 + content.length, type, content);
  }

  function makeMovieBox({ width, height, fps, samples, keyFrameNumbers, decoderConfig }, dataOffset) {
    const sampleDuration = Math.round(TIMESCALE / fps), duration = samples.length * sampleDuration;
    const { matrix, fullRange } = decoderConfig.colorSpace ?? {};
    const sampleEntry = makeBox("avc1", 0, 1, 0, 0, 0, 0, (width << 16) | height, 72 << 16, 72 << 16, 0,
      Uint8Array.of(0, 1), new Uint8Array(32), 0x0018ffff,
      makeBox("avcC", new Uint8Array(decoderConfig.description)),
      makeBox("colr", "nclx", Uint8Array.of(0, 1, 0, 13, 0, MATRIX_CODES[matrix] ?? 2, fullRange ? 128 : 0)));
    const sampleTable = makeBox("stbl",
      makeBox("stsd", 0, 1, sampleEntry),
      makeBox("stts", 0, 1, samples.length, sampleDuration),
      makeBox("stss", 0, keyFrameNumbers.length, keyFrameNumbers),
      makeBox("stsc", 0, 1, 1, samples.length, 1), // one chunk has every sample
      makeBox("stsz", 0, 0, samples.length, samples.map((sample) => sample.length)),
      makeBox("stco", 0, 1, dataOffset));
    const dataInformation = makeBox("dinf", makeBox("dref", 0, 1, makeBox("url ", 1)));
    return makeBox("moov",
      makeBox("mvhd", 0, 0, 0, TIMESCALE, duration, 0x10000, 0x1000000, 0, 0, IDENTITY_MATRIX, new Uint8Array(24), 2),
      makeBox("trak",
        makeBox("tkhd", 3, 0, 0, 1, 0, duration, 0, 0, 0, 0, IDENTITY_MATRIX, width << 16, height << 16),
        makeBox("mdia",
          makeBox("mdhd", 0, 0, 0, TIMESCALE, duration, 0x55c40000), // the language "und"
          makeBox("hdlr", 0, 0, "vide", 0, 0, 0, "\0"),
          makeBox("minf", makeBox("vmhd", 1, 0, 0), dataInformation, sampleTable))));
  }

  class Mp4Encoder {
    samples = [];
    keyFrameNumbers = []; // from 1
    frameCount = 0;

    constructor(width, height, fps) {
      Object.assign(this, { width, height, fps });
      this.failure = new Promise((_, reject) => {
        this.encoder = new VideoEncoder({ output: this.#addSample.bind(this), error: reject });
      });
      const bitrate = Math.ceil(BITS_PER_PIXEL * width * height * fps);
      this.encoder.configure({ codec: CODEC, width, height, framerate: fps, bitrate, avc: { format: "avc" } });
    }

    #addSample(chunk, metadata) {
      this.decoderConfig ??= metadata.decoderConfig;
      this.samples.push(new Uint8Array(chunk.byteLength));
      chunk.copyTo(this.samples.at(-1));
      if (chunk.type === "key") this.keyFrameNumbers.push(this.samples.length);
    }

    // Stop cannot interrupt a cell in the browser, so every wait has a timeout.
    async #waitFor(promise) {
      let timer;
      const timeout = new Promise((_, reject) => {
        timer = setTimeout(reject, TIMEOUT_MS, new Error("The encoder timed out"));
      });
      await Promise.race([this.failure, promise, timeout]).finally(() => clearTimeout(timer));
    }

    async addFrame(rgba) {
      const index = this.frameCount++, duration = 1e6 / this.fps; // microseconds
      const frame = new VideoFrame(rgba, {
        format: "RGBX", codedWidth: this.width, codedHeight: this.height, timestamp: index * duration, duration,
      });
      this.encoder.encode(frame, { keyFrame: index % KEY_FRAME_INTERVAL === 0 });
      frame.close();
      if (this.encoder.encodeQueueSize > MAX_QUEUE_SIZE) {
        await this.#waitFor(new Promise((resolve) => (this.encoder.ondequeue = resolve)));
      }
    }

    async finish() {
      await this.#waitFor(this.encoder.flush());
      if (this.samples.length !== this.frameCount) throw new Error("The encoder dropped frames");
      // The index precedes the samples, so that playback starts before the download ends.
      const fileType = makeBox("ftyp", "isom", 0x200, "isom", "iso2", "avc1", "mp41");
      const dataOffset = fileType.length + makeMovieBox(this, 0).length + 8;
      return packFields(fileType, makeMovieBox(this, dataOffset), makeBox("mdat", this.samples));
    }

    close() {
      if (this.encoder.state !== "closed") this.encoder.close();
    }
  }

  // Encode a frame, since VideoEncoder.isConfigSupported does not start an encoder.
  async function probeEncoder(width, height) {
    const encoder = new Mp4Encoder(width, height, 30);
    try {
      await encoder.addFrame(new Uint8Array(4 * width * height));
      await encoder.finish();
    } finally {
      encoder.close();
    }
  }

  return { Mp4Encoder, isSupported: probeEncoder(1280, 720).then(() => true, () => false) };
})();
