// Selects among prerendered images. export/prerendering.py makes the data, and describes its format.
"use strict";

// Parses as `nbsim.text_parsing.parse_number` does. Returns NaN for text that is not a number, or
// is ambiguous, such as 1,500.
function nbsimNumber(input, unit = "") {
  const normalizeText = text => text.replace(/[⁺⁻⁰¹²³⁴-⁹]+/g, "^$&").normalize("NFKC").replace(/[−–]/g, "-").trim();
  let text = normalizeText(input);
  if (unit && text.endsWith(normalizeText(unit))) text = text.slice(0, -normalizeText(unit).length).trim();
  const [, sign, digits, exponent] = text.replace(/^([+-]?) *10 *(\^|\*\*)/, (_, sign) => `${sign}1e`)
    .match(/^([+-]?) *([.,]?\d(?:[\d.,'_ ]*\d)?[.,]?)(?: *(?:e|[x×*·] *10 *(?:\^|\*\*)) *([+-]? *\d+))?$/i) ?? [];
  const conventions = [".,", ",."].filter(([decimalMark, groupMark]) => digits &&
    RegExp(`^(\\d*|[1-9]\\d?\\d?([${groupMark} '_]\\d{3})+)([${decimalMark}](\\d{3}[ _])*\\d*)?$`).test(digits));
  const hasAmbiguousComma = conventions.length === 2 && digits.includes(",");
  if (!conventions.length || hasAmbiguousComma && !exponent) return NaN;
  const decimalMark = hasAmbiguousComma ? "," : conventions[0][0];
  const mantissa = digits.replace(RegExp(`[^\\d${decimalMark}]`, "g"), "").replace(",", ".");
  return Number(`${sign}${mantissa}e${(exponent ?? "0").replaceAll(" ", "")}`);
}

// Builds the picture and its controls inside `root`. A setting is one value index for each slider.
function nbsimSliders(root, data) {
  const { sliders, film, chunkSize } = data;
  const [width, height] = data.size;
  const initialSetting = sliders.map(slider => slider.start);
  const imageIndices = new Map(data.settings.map((setting, index) => [String(setting), index]));

  // Decoding

  async function decodeChunk(base64) {
    const binary = atob(base64), compressed = new Uint8Array(binary.length);
    for (let k = 0; k < compressed.length; k++) compressed[k] = binary.charCodeAt(k);
    const stream = new Response(compressed).body.pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    let offset = bytes.indexOf(10) + 1;
    const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
    const readArray = counts => {
      const length = sumCounts(counts), planes = bytes.subarray(offset, offset += 3 * length);
      return k => planes[k] | planes[k + length] << 8 | planes[k + 2 * length] << 16;
    };
    return {
      ...header,
      getSkipLength: readArray(header.runCounts),
      getPaintLength: readArray(header.runCounts),
      getColorIndex: readArray(header.pixelCounts),
    };
  }

  function applyDelta(pixels, chunk, imageIndex) {
    const firstRun = sumCounts(chunk.runCounts.slice(0, imageIndex));
    let source = sumCounts(chunk.pixelCounts.slice(0, imageIndex)), target = 0;
    for (let k = firstRun; k < firstRun + chunk.runCounts[imageIndex]; k++) {
      target += chunk.getSkipLength(k);
      for (const end = target + chunk.getPaintLength(k); target < end;) {
        pixels[target++] = chunk.palette[chunk.getColorIndex(source++)];
      }
    }
    return pixels;
  }

  function sumCounts(counts) { return counts.reduce((total, count) => total + count, 0); }

  const chunkCache = new Map();
  function getChunk(base64) {
    if (chunkCache.size > 12) chunkCache.clear();
    if (!chunkCache.has(base64)) chunkCache.set(base64, decodeChunk(base64));
    return chunkCache.get(base64);
  }

  // Elements

  function addElement(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  function setAriaLabel(element, label) {
    element.setAttribute("aria-label", label);
    return element;
  }

  root.replaceChildren();
  if (!window.DecompressionStream) {
    addElement(root, "p", { textContent: "These sliders need a newer browser: on an iPad, iPadOS 16.4." });
    return;
  }
  root.style.setProperty("--shape", width / height);
  root.classList.toggle("nbsim-wide", width / height > 1.6);
  const pictureElement = addElement(root, "div", { className: "nbsim-picture" });
  const canvas = addElement(pictureElement, "canvas", { width, height });
  canvas.setAttribute("role", "img");
  const errorElement = addElement(pictureElement, "div", { className: "nbsim-problem", hidden: true });
  errorElement.setAttribute("role", "alert");
  const controls = addElement(root, "div", { className: "nbsim-controls" });

  // Each adds the control for slider k, and returns the function that shows a value index in it.
  function addSelector(slider, k) {
    const label = addElement(addElement(controls, "div", { className: "nbsim-slider" }), "label");
    addElement(label, "span", { textContent: slider.label });
    const isCheckbox = slider.kind === "checkbox", property = isCheckbox ? "checked" : "selectedIndex";
    const element = isCheckbox ? addElement(label, "input", { type: "checkbox" }) : addElement(label, "select");
    if (!isCheckbox) element.append(...slider.values.map(text => new Option(text)));
    element.onchange = () => moveSlider(k, index => Math.abs(index - element[property]));
    return index => element[property] = index;
  }

  function addSlider(slider, k) {
    const row = addElement(controls, "div", { className: "nbsim-slider" });
    const label = addElement(row, "label");
    addElement(label, "span", { textContent: slider.label });
    const textBox = addElement(label, "input", { type: "text", autocomplete: "off", spellcheck: false });
    textBox.inputMode = /[-e]/.test(slider.values) ? "text" : "decimal"; // a keypad has no minus or e
    textBox.style.width = `${Math.max(...slider.values.map(value => value.length)) + 2}ch`;
    const addButton = (textContent, verb, stepCount) => setAriaLabel(
      addElement(row, "button", { textContent, onclick: () => stepSlider(k, stepCount) }), `${verb} ${slider.label}`);
    addButton("−", "Lower", -1);
    const range = setAriaLabel(addElement(row, "input", { type: "range", max: 1, step: "any" }), slider.label);
    addButton("+", "Raise", 1);
    range.oninput = () => moveSlider(k, index => Math.abs(slider.positions[index] - range.value));
    textBox.onchange = () => handleText(k, textBox.value);
    range.onkeydown = event => handleKey(k, event);
    textBox.onkeydown = event => { if (/^Arrow(Up|Down)$/.test(event.key)) handleKey(k, event); };
    return index => {
      range.value = slider.positions[index];
      range.setAttribute("aria-valuetext", textBox.value = slider.values[index]);
    };
  }

  const valueSetters = sliders.map((slider, k) => (slider.kind === "range" ? addSlider : addSelector)(slider, k));
  const toolbar = addElement(controls, "div", { className: "nbsim-bar" });
  const playButton = addElement(toolbar, "button", { textContent: "Play", hidden: !film, onclick: togglePlayback });
  const timeline = setAriaLabel(addElement(toolbar, "input", { type: "range", hidden: !film }), "Time");
  if (film) timeline.max = film.frameCount - 1;
  timeline.oninput = () => { pausePlayback(); showImage(initialSetting, timeline.valueAsNumber); };
  const noFilmNotice = addElement(toolbar, "small", { textContent: "Only the starting setting plays.", hidden: true });
  addElement(toolbar, "button", { textContent: "Reset", onclick: () => selectSetting(initialSetting) });
  const output = addElement(controls, "div", { className: "nbsim-output" });
  output.setAttribute("aria-live", "polite");
  const verdictElement = addElement(output, "p", { className: "nbsim-verdict" });
  const stdoutElement = addElement(output, "pre", { className: "nbsim-printed" });
  const statusElement = addElement(output, "small", { className: "nbsim-remark" });
  new ResizeObserver(() => {
    const isLegible = pictureElement.clientWidth >= 0.85 * Math.min(width, 920);
    verdictElement.classList.toggle("nbsim-visually-hidden", isLegible);
  }).observe(pictureElement);

  // Display. An image, its values and its texts are updated together, so they never disagree.

  let selectedSetting = initialSetting, lastRequestId = 0, displayedRequestId = 0;
  const backgroundPromise = decodeChunk(data.background)
    .then(chunk => applyDelta(new Uint32Array(width * height), chunk, 0));

  async function showImage(setting, frameIndex = null, status = "") {
    const requestId = ++lastRequestId, imageIndex = frameIndex ?? imageIndices.get(String(setting));
    const chunks = frameIndex === null ? data.chunks : film.chunks;
    const [background, chunk] = await Promise.all([backgroundPromise, getChunk(chunks[Math.floor(imageIndex / chunkSize)])]);
    if (requestId < displayedRequestId) return;
    displayedRequestId = requestId;
    const pixels = applyDelta(background.slice(), chunk, imageIndex % chunkSize);
    const texts = chunk.texts[imageIndex % chunkSize];
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
    setAriaLabel(canvas, texts.description ?? "").style.visibility = texts.error ? "hidden" : "";
    errorElement.hidden = !texts.error;
    errorElement.textContent = texts.error ?? "";
    verdictElement.textContent = texts.verdict ?? "";
    stdoutElement.textContent = texts.stdout;
    stdoutElement.classList.toggle("nbsim-table", /  |\t/.test(texts.stdout)); // columns must not wrap
    statusElement.textContent = status;
    valueSetters.forEach((setValue, k) => setValue(setting[k]));
    if (!film) return;
    if (requestId === lastRequestId) timeline.value = frameIndex ?? film.stillFrame;
    noFilmNotice.hidden = !(playButton.hidden = timeline.hidden = String(setting) !== String(initialSetting));
  }

  function selectSetting(setting, status) {
    pausePlayback();
    showImage(selectedSetting = setting, null, status);
  }

  // Selection. Not every setting has been rendered, so sliders snap to those that have.

  function findNearest(indices, getDistance) {
    return indices.reduce((nearest, index) => getDistance(index) < getDistance(nearest) ? index : nearest);
  }

  // The other sliders snap to the coarse grid. If that is their initial value, slider k has its fine values.
  function moveSlider(k, getDistance, getStatus = () => "") {
    const setting = sliders.map(({ coarse, positions }, j) => j === k ? initialSetting[k] :
      findNearest(coarse, index => Math.abs(positions[index] - positions[selectedSetting[j]])));
    const hasFineValues = String(setting) === String(initialSetting);
    const index = setting[k] = findNearest(hasFineValues ? [...sliders[k].values.keys()] : sliders[k].coarse, getDistance);
    if (getDistance(index) >= getDistance(selectedSetting[k])) {
      return selectSetting(selectedSetting, getStatus(selectedSetting[k]));
    }
    const snapMessages = sliders.flatMap(({ label, values }, j) => j === k || setting[j] === selectedSetting[j] ? [] :
      `${label} moved to ${values[setting[j]]}: with two sliders moved, the steps are larger.`);
    return selectSetting(setting, [getStatus(index), ...snapMessages].join(" ").trim());
  }

  function stepSlider(k, stepCount) {
    const start = selectedSetting[k];
    moveSlider(k, index => (index - start) * stepCount > 0 ? Math.abs(index - start - stepCount) : Infinity);
  }

  function handleKey(k, event) {
    const valueCount = sliders[k].values.length, pageSize = Math.ceil(valueCount / 10);
    const stepCount = {
      ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1,
      PageUp: pageSize, PageDown: -pageSize, End: valueCount, Home: -valueCount,
    }[event.key];
    if (stepCount && !event.altKey && !event.metaKey) {
      event.preventDefault();
      stepSlider(k, stepCount);
    }
  }

  function handleText(k, text) {
    const number = nbsimNumber(text, sliders[k].label.match(/\((.*)\)$/)?.[1]);
    if (!Number.isFinite(number)) {
      return selectSetting(selectedSetting, `Cannot tell what number "${text}" is. Type one such as 2.5, 1500 or 6e24.`);
    }
    const values = sliders[k].values.map(Number);
    const clamped = Math.min(Math.max(number, values[0]), values.at(-1));
    const getStatus = index => values[index] === number ? "" : `This is the nearest to ${number} that was drawn.`;
    moveSlider(k, index => Math.abs(values[index] - clamped), getStatus);
  }

  // Playback

  let animationFrameId = 0;

  function pausePlayback() {
    cancelAnimationFrame(animationFrameId);
    animationFrameId = 0;
    playButton.textContent = "Play";
    output.removeAttribute("aria-busy");
  }

  function togglePlayback() {
    if (animationFrameId) return pausePlayback();
    const lastFrame = film.frameCount - 1, firstFrame = timeline.valueAsNumber % lastFrame;
    const startTime = performance.now();
    playButton.textContent = "Pause";
    output.setAttribute("aria-busy", "true");
    (function advanceFrame() {
      const elapsedFraction = (performance.now() - startTime) / 1000 / film.seconds;
      const frameIndex = Math.min(firstFrame + Math.floor(elapsedFraction * lastFrame), lastFrame);
      showImage(initialSetting, frameIndex);
      if (frameIndex < lastFrame) animationFrameId = requestAnimationFrame(advanceFrame); else pausePlayback();
    })();
  }

  root.addEventListener("focusin", event => event.target.type === "text" && pausePlayback());
  return showImage(initialSetting);
}
