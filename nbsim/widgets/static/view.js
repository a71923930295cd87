// Shows the frames that Python renders, and runs the playback clock.
// The browser requests each frame, so no backlog builds up, and an idle picture costs nothing.
// panel.py concatenates the scripts of this view into one module, with this one last.

const MAX_IN_FLIGHT = 2; // requests during playback: one being rendered, and one in transit
const REQUEST_TIMEOUT_MS = 5000; // after which a request counts as lost

class FrameView {
  viewId = Math.random(); // a notebook can be open in two windows
  state = { handles: [], seekCount: -1 }; // of the frame that is displayed
  fraction = 0; // of the run's duration; in the live mode, the part not yet sent
  size = [0, 0]; // of the canvas, in CSS pixels
  pendingEvents = [];
  queue = new FrameQueue();
  inFlightCount = 0;
  isPlaying = false;
  isVisible = true;
  decoding = Promise.resolve(); // keeps the packets in order
  packetNumber; // of the last packet, or undefined if one has been missed

  constructor(element, config, channel) {
    Object.assign(this, { element, config, channel });
    element.innerHTML = VIEW_HTML;
    element.classList.add("nbsim-screen", "tex2jax_ignore", "mathjax_ignore");
    this.canvas = this.findElement("canvas");
    this.canvas.oncontextrestored = () => this.postEvent({ kind: "refresh" });
    this.findElement("[name=time]").hidden = config.isLive;
    for (const name of ["out", "in", "fit"]) this.findElement(`[name=${name}]`).hidden = !config.canZoom;
    this.findElement("[name=full]").hidden = !document.fullscreenEnabled;
    this.addToolbarListeners();
    addPointerListeners(this);
    this.canvas.onkeydown = (event) => handleKey(this, event);
  }

  findElement(selector) {
    return this.element.querySelector(selector);
  }

  // Requests

  postEvent(event) {
    const lastEvent = this.pendingEvents.at(-1);
    if (lastEvent?.kind === event.kind && event.kind !== "zoom" && lastEvent.part === event.part) {
      this.pendingEvents.pop(); // coalesce: only the newest matters, except that nudges add up
      if (event.kind === "nudge") event.offset = event.offset.map((component, k) => component + lastEvent.offset[k]);
    }
    this.pendingEvents.push(event);
    this.queue.reset();
    if (!this.isPlaying) this.requestFrames(1);
  }

  get playbackRate() {
    return Number(this.findElement("[name=rate]").value);
  }

  // In fractions of the run per second.
  get speed() {
    return this.playbackRate / this.state.seconds;
  }

  requestFrames(maxInFlight) {
    if (performance.now() - this.lastActivityTime > REQUEST_TIMEOUT_MS) this.inFlightCount = 0;
    if (this.inFlightCount >= maxInFlight) return;
    if (this.inFlightCount++ === 0) this.lastActivityTime = performance.now();
    const { fraction, isPlaying, queue } = this;
    this.channel.send({
      viewId: this.viewId,
      fraction,
      playing: isPlaying,
      prefetch: isPlaying && !this.config.isLive ? queue.planBatch(fraction, this.speed) : [],
      generation: queue.generation,
      seekCount: this.state.seekCount,
      size: this.size,
      ratio: devicePixelRatio,
      needsKeyFrame: !this.packetNumber,
      rate: this.playbackRate,
      frameInterval: queue.frameInterval,
      requestTime: performance.now() / 1000,
      events: this.pendingEvents.splice(0),
    });
    if (this.config.isLive) this.fraction = 0;
  }

  setPlaying(isPlaying) {
    if (isPlaying === this.isPlaying || (isPlaying && !this.state.seconds)) return;
    if (isPlaying && this.fraction >= 1) this.fraction = 0;
    this.isPlaying = isPlaying;
    this.findElement("[name=play]").textContent = isPlaying ? "Pause" : "Play";
    this.postEvent({ kind: isPlaying ? "seek" : "refresh" });
    this.updateClock();
  }

  // The clock runs only while the view is playing and visible.
  updateClock() {
    cancelAnimationFrame(this.animationFrameId);
    if (!this.isPlaying || !this.isVisible || document.hidden) return this.queue.reset();
    let previousTime;
    const advanceClock = (now) => {
      const { speed, queue, config } = this;
      const maxFraction = config.isLive ? 0.25 / this.state.seconds : 1;
      this.fraction = Math.min(this.fraction + ((now - (previousTime ?? now)) / 1000) * speed, maxFraction);
      previousTime = now;
      if (this.fraction === 1 && !config.isLive) return this.setPlaying(false);
      const frame = queue.takeDueFrame(this.fraction, speed);
      if (frame) this.showFrame(frame);
      if (config.isLive || queue.needsFrames(this.fraction, speed)) this.requestFrames(MAX_IN_FLIGHT);
      this.animationFrameId = requestAnimationFrame(advanceClock);
    };
    this.animationFrameId = requestAnimationFrame(advanceClock);
  }

  // The clock may have passed the frame that the user saw.
  pauseAtDisplayedFrame() {
    if (!this.isPlaying) return;
    this.fraction = this.state.fraction;
    this.setPlaying(false);
  }

  // Add burn and Film use the displayed frame. Their click is deferred until the kernel is in sync,
  // since where widget messages are handled on several threads, one may overtake another.
  deferClick(event) {
    this.pauseAtDisplayedFrame();
    if (!this.inFlightCount && !this.pendingEvents.length) return;
    event.stopPropagation();
    this.deferredButton = event.target;
    this.postEvent({ kind: "refresh" });
  }

  seekTo(fraction) {
    this.fraction = clamp(fraction, 1);
    this.postEvent({ kind: "seek" });
  }

  // Responses

  handleMessage(message, [bytes]) {
    if (message.film) return downloadFile(message.film, bytes);
    this.lastActivityTime = performance.now();
    this.decoding = this.decoding
      .then(async () => {
        if (message.busy) this.setText(".nbsim-busy", "Working…");
        else this.handleFrames(message, await decodePacket(bytes));
      })
      .catch(console.error);
  }

  handleFrames({ number, previous, viewId, generation, requestTime, renderSeconds }, frames) {
    const { queue } = this;
    if (viewId === this.viewId) {
      this.inFlightCount = Math.max(this.inFlightCount - 1, 0);
      queue.recordTiming(requestTime, renderSeconds, generation === null ? 0 : frames.length);
    }
    this.packetNumber = previous === null || previous === this.packetNumber ? number : undefined;
    if (!this.packetNumber) {
      this.inFlightCount = 0; // the missed packet may have been a response
      return this.postEvent({ kind: "refresh" });
    }
    if (generation === null || frames[0].state.seekCount !== this.state.seekCount) {
      queue.reset(); // the buffered frames predate this change
      queue.frameBuffer.applyFrame(frames[0]);
      this.showFrame(frames.shift());
    }
    queue.enqueueFrames(frames, viewId === this.viewId && generation === queue.generation);
    if (this.pendingEvents.length && !this.isPlaying) this.requestFrames(1);
    const button = this.deferredButton;
    if (button && !this.inFlightCount) {
      this.deferredButton = undefined;
      button.click();
    }
  }

  showFrame({ state, size }) {
    if (size) this.queue.frameBuffer.paintCanvas(this.canvas, size);
    if (state.seekCount !== this.state.seekCount) {
      this.fraction = this.config.isLive ? 0 : state.fraction;
      this.queue.reset();
    }
    this.state = state;
    if (!state.seconds || (state.error && this.config.isLive)) this.setPlaying(false);
    const timeline = this.findElement("[name=time]"); // moving it forces a layout, so not at every frame
    if (!this.isPlaying || Math.abs(timeline.value - this.fraction * 1000) > 8) timeline.value = this.fraction * 1000;
    this.setText(".nbsim-busy", "");
    this.setText(".nbsim-problem", state.error);
    this.setText(".nbsim-notes", state.notes);
    this.setText(".nbsim-outcomes", state.outcomes.filter((line) => !state.notes.includes(line)).join("\n"));
    this.setText(".nbsim-code", state.code);
    this.setText(".nbsim-copy", state.code && (state.code === this.copiedCode ? "Copied" : "Copy"));
    this.canvas.classList.toggle("nbsim-stale", state.stale);
    for (const name of ["play", "step", "time", "rate"]) {
      this.findElement(`[name=${name}]`).toggleAttribute("disabled", !state.seconds);
    }
    this.setConnected(true);
    if (state.description) {
      this.canvas.ariaLabel = `${state.description} ${this.config.keyboardHelp}`;
      labelSliders(this.element.parentElement);
    }
  }

  setText(selector, text) {
    const element = this.findElement(selector);
    if (element.textContent !== text) element.textContent = text;
    // A screen reader may miss the text of a live region that was hidden until then.
    if (!element.matches(".nbsim-notes, .nbsim-outcomes")) element.toggleAttribute("hidden", !text);
  }

  // The still picture above is shown until the first frame arrives, and after the kernel stops.
  setConnected(isConnected) {
    if (isConnected === this.isConnected) return;
    this.isConnected = isConnected;
    const stillSelector = `.${this.config.stillClass}`;
    const [width, height] = this.config.size;
    const rules = `${stillSelector}, .jp-OutputArea-child:has(${stillSelector}) { display: none !important }
      ${stillSelector}-panel { --width: ${width}px; --height: ${height}px; --height-ratio: ${height / width} }`;
    this.findElement("style").textContent = isConnected ? rules : "";
    this.element.classList.toggle("nbsim-alive", isConnected);
    if (!isConnected) this.setPlaying(false);
    else this.element.parentElement?.addEventListener("keydown", blockNotebookShortcuts);
  }

  // navigator.clipboard needs HTTPS, which a school's server may not have.
  copyCode() {
    this.findElement(".nbsim-code").select();
    if (!document.execCommand("copy")) return;
    this.copiedCode = this.state.code;
    this.setText(".nbsim-copy", "Copied");
  }

  // Listeners

  addToolbarListeners() {
    const clickHandlers = {
      play: () => this.setPlaying(!this.isPlaying),
      step: () => (this.setPlaying(false), this.seekTo(this.fraction + this.state.step)),
      out: () => this.postEvent({ kind: "zoom", factor: 1 / 1.5 }),
      in: () => this.postEvent({ kind: "zoom", factor: 1.5 }),
      fit: () => this.postEvent({ kind: "fit" }),
      full: () =>
        document.fullscreenElement ? document.exitFullscreen() : this.element.closest(".nbsim-container").requestFullscreen(),
      copy: () => this.copyCode(),
    };
    for (const name in clickHandlers) this.findElement(`[name=${name}]`).onclick = clickHandlers[name];
    this.findElement("[name=rate]").onchange = () => this.postEvent({ kind: "refresh" });
    this.findElement("[name=time]").oninput = ({ target }) => this.seekTo(target.value / 1000);
  }

  // Python renders at the canvas's size, so that text is never scaled.
  handleResize({ width, height }) {
    if (!width) return;
    this.size = [Math.round(width), Math.round(height)];
    this.postEvent({ kind: "refresh" });
  }
}

async function render({ model, el: element }) {
  // Frames use a plain widget's comm, since anywidget drops messages to a view that loads slowly.
  const config = model.get("view_config");
  const channel = await model.widget_manager.get_model(config.channel);
  const view = new FrameView(element, config, channel);
  const abortController = new AbortController();
  const addListener = (type, listener, capture) =>
    document.addEventListener(type, listener, { capture, signal: abortController.signal });
  const isInPanel = ({ target }, selector) => element.parentElement?.contains(target) && target.closest(selector);

  channel.on("msg:custom", (message, buffers) => view.handleMessage(message, buffers ?? []), view);
  channel.on("comm_live_update", () => channel.comm_live || view.setConnected(false), view);
  addListener("visibilitychange", () => view.updateClock());
  addListener("click", (event) => isInPanel(event, ".nbsim-pauses") && view.deferClick(event), true);
  // JupyterLab would open the cell's menu. After a touch, Select All sends this event too.
  addListener("contextmenu", (event) => isInPanel(event, "input, textarea") && event.stopPropagation(), true);
  // A pointerdown starts a new gesture, which is one undo step and has one previous run.
  addListener("pointerdown", (event) => isInPanel(event, ".nbsim-slider") && channel.send({}), true);
  const intersectionObserver = new IntersectionObserver((entries) => {
    view.isVisible = entries.at(-1).isIntersecting;
    view.updateClock();
  });
  intersectionObserver.observe(view.canvas);
  const resizeObserver = new ResizeObserver((entries) => view.handleResize(entries.at(-1).contentRect));
  resizeObserver.observe(view.canvas);
  view.postEvent({ kind: "refresh" });

  return () => {
    view.isPlaying = false;
    view.updateClock();
    intersectionObserver.disconnect();
    resizeObserver.disconnect();
    abortController.abort();
    channel.off(null, null, view);
  };
}

export default { render };
