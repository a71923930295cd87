// The playback buffer. Frames are prefetched in batches, since a message costs Jupyter more than a
// frame costs matplotlib. A "fraction" is a time as a fraction of the run's duration, and `speed`
// is in fractions per second.

const BUFFER_SECONDS = 0.3; // of playback to keep buffered
const BATCH_SECONDS = 0.15; // of playback in one request
const STALL_SECONDS = 0.25; // a longer wait per frame is an outlier, and is clipped
const MAX_LAG_SECONDS = 0.1; // an older frame is dropped, to keep time

class FrameQueue {
  frameBuffer = new FrameBuffer();
  generation = 0; // frames requested in an earlier generation are obsolete
  requestedFraction = 0; // the latest that has been requested
  maxBatchSize = 2; // slow start, in case the user is still changing things
  latency = BUFFER_SECONDS; // the shortest round trip so far, less the kernel's render time
  secondsPerFrame = 0; // a moving average, for the kernel and the network together
  lastResponseTime = 0;
  frames = []; // including those of other views, since each is a delta from the previous one

  // Discard all that has been requested.
  reset() {
    this.generation++;
    [this.requestedFraction, this.maxBatchSize] = [0, 2];
    while (this.frames.length) this.dequeueFrame();
  }

  dequeueFrame() {
    this.frameBuffer.applyFrame(this.frames[0]);
    return this.frames.shift();
  }

  enqueueFrames(frames, shouldShow) {
    for (const frame of frames) this.frames.push(Object.assign(frame, { shouldShow }));
    this.skipHiddenFrames();
  }

  skipHiddenFrames() {
    while (this.frames[0]?.shouldShow === false) this.dequeueFrame();
  }

  // Update the estimates from a response that holds `frameCount` frames of playback.
  recordTiming(requestTime, renderSeconds, frameCount) {
    const [now, previousResponseTime] = [performance.now() / 1000, this.lastResponseTime];
    this.lastResponseTime = now;
    this.latency = Math.min(this.latency, Math.max(now - requestTime - renderSeconds, 0));
    if (!frameCount) return;
    const waitSeconds = now - Math.max(requestTime + this.latency, previousResponseTime);
    const batchSeconds = Math.max(Math.min(waitSeconds, frameCount * STALL_SECONDS), renderSeconds);
    // A short response is mostly overhead, so it has less weight.
    const weight = Math.min(Math.max(frameCount * this.frameInterval, batchSeconds) / BATCH_SECONDS, 1) / 2;
    this.secondsPerFrame += (batchSeconds / frameCount - this.secondsPerFrame) * weight;
  }

  // In seconds. A slow kernel or network lowers the frame rate.
  get frameInterval() {
    return Math.max(1 / 60, 1.1 * this.secondsPerFrame);
  }

  needsFrames(fraction, speed) {
    return this.requestedFraction < Math.min(fraction + (BUFFER_SECONDS + this.latency) * speed, 1);
  }

  // Return the fractions to request next. None of them will have passed when its frame arrives.
  planBatch(fraction, speed) {
    const batchSeconds = Math.max(BATCH_SECONDS, this.latency); // two batches must cover a round trip
    const length = clamp(Math.round(batchSeconds / this.frameInterval) - 1, this.maxBatchSize - 1) + 1;
    const arrivalSeconds = this.latency + (length - 1) * this.secondsPerFrame;
    const start = Math.max(this.requestedFraction, fraction + arrivalSeconds * speed);
    const fractions = Array.from({ length }, (_, k) => Math.min(start + (k + 1) * this.frameInterval * speed, 1));
    [this.requestedFraction, this.maxBatchSize] = [fractions.at(-1), 2 * length];
    return fractions;
  }

  // Return the frame to show at `fraction`, if one is due. It is then in the frame buffer.
  takeDueFrame(fraction, speed) {
    const { frames } = this;
    const isLate = (frame) => frame.shouldShow && frame.state.fraction < fraction - MAX_LAG_SECONDS * speed;
    for (let dropCount = frames.findLastIndex(isLate); dropCount > 0; dropCount--) this.dequeueFrame();
    this.skipHiddenFrames();
    return frames[0]?.state.fraction <= fraction + speed / 120 ? this.dequeueFrame() : undefined;
  }
}
