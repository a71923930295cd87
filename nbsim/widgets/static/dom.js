// The markup of a FrameView, and its changes to the rest of the document.

const VIEW_HTML = `
<canvas role="img" tabindex="0"></canvas>
<textarea class="nbsim-code" aria-label="Code that rebuilds this system" readonly hidden></textarea>
<button name="copy" class="nbsim-copy" hidden>Copy</button>
<div class="nbsim-problem" role="alert" hidden></div>
<div class="nbsim-busy" role="status" hidden>Working…</div>
<div class="nbsim-bar">
  <button name="play">Play</button>
  <button name="step">Step</button>
  <input name="time" aria-label="Time" type="range" min="0" max="1000" value="0">
  <select name="rate" aria-label="Playback speed">
    <option value="0.1">×0.1</option><option value="0.25">×¼</option><option value="0.5">×½</option>
    <option value="1" selected>×1</option><option value="2">×2</option><option value="4">×4</option>
  </select>
  <button name="out" aria-label="Zoom out">−</button>
  <button name="in" aria-label="Zoom in">+</button>
  <button name="fit">Fit</button>
  <button name="full" aria-label="Whole screen" title="Whole screen">
    <svg viewBox="0 0 14 14"><path d="M1 5V1h4M9 1h4v4M13 9v4H9M5 13H1V9"/></svg>
  </button>
</div>
<div class="nbsim-notes" role="status"></div>
<div class="nbsim-outcomes" role="status"></div>
<style></style>`;

// ipywidgets gives screen readers neither the name of a slider nor the number beside it.
function labelSliders(panel) {
  for (const slider of panel?.querySelectorAll(".nbsim-slider") ?? []) {
    const handle = slider.querySelector("[role=slider]");
    const textBox = slider.nextElementSibling?.querySelector("input");
    if (!handle || !textBox) continue;
    handle.ariaLabel = textBox.ariaLabel = slider.querySelector("label").textContent;
    handle.ariaValueText = textBox.value;
  }
}

function downloadFile(fileName, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
