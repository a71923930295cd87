// The behaviour of a lesson page: predictions, value buttons, and lazy loading of films and sliders.
"use strict";

addEventListener("DOMContentLoaded", () => {
  const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
  const createElement = (tagName, properties) => Object.assign(document.createElement(tagName), properties);

  // Films and sliders

  // Evaluated once, so that rotating the phone resets no slider.
  const isPhone = matchMedia("(max-width: 600px)").matches;
  document.body.classList.toggle("nbsim-phone", isPhone);

  // A media script assigns its payload to `document.currentScript.content`.
  function loadScriptContent(url) {
    return new Promise((resolve, reject) => {
      const script = createElement("script", { src: url, onerror: reject });
      script.onload = () => { resolve(script.content); script.remove(); };
      document.head.append(script);
    });
  }

  async function loadMedia(element) {
    const url = isPhone && element.dataset.phone || element.dataset.media;
    preloadObserver.unobserve(element);
    try {
      const content = await loadScriptContent(url);
      if (element.tagName !== "VIDEO") return await nbsimSliders(element, content);
      element.preload = "auto"; // otherwise Chromium aborts reading a video that is not yet playing
      element.src = URL.createObjectURL(await (await fetch(content)).blob());
      playbackObserver.observe(element);
    } catch {
      const retryButton = createElement("button", { textContent: "This did not load. Try again" });
      retryButton.onclick = () => { retryButton.remove(); loadMedia(element); };
      element.before(retryButton);
    }
  }

  const preloadObserver = new IntersectionObserver(
    entries => entries.forEach(entry => entry.isIntersecting && loadMedia(entry.target)),
    { rootMargin: "300px" },
  );

  // A video plays only inside the viewport. If the browser blocks autoplay, its controls remain.
  const playbackObserver = new IntersectionObserver(entries => {
    for (const { target: video, isIntersecting } of entries) {
      if (isIntersecting && !video.wasPausedByUser) video.play().catch(() => {});
      if (!isIntersecting && video.wasIntersecting) {
        video.wasPausedByUser = video.paused;
        video.pause();
      }
      video.wasIntersecting = isIntersecting;
    }
  }, { threshold: 0.3 });

  queryAll("[data-media]").forEach(element => preloadObserver.observe(element));

  // Predictions. lesson.css hides everything that follows one with the class `nbsim-pending`.

  const predictions = queryAll(".nbsim-prediction");
  const getStorageKey = prediction => `nbsim-${prediction.id}`;

  // A browser that blocks storage throws. The page then works, and forgets its votes.
  function withStorage(callback) {
    try { return callback(localStorage); } catch { return null; }
  }

  function showVote(prediction, choice) {
    const buttons = [...prediction.children];
    const replies = document.getElementById(`${prediction.id}-replies`).children;
    prediction.classList.toggle("nbsim-pending", !buttons.some(button => button.textContent === choice));
    buttons.forEach((button, index) => {
      button.setAttribute("aria-pressed", button.textContent === choice);
      replies[index].hidden = button.textContent !== choice;
    });
  }

  for (const prediction of predictions) {
    showVote(prediction, withStorage(storage => storage.getItem(getStorageKey(prediction))));
    for (const button of prediction.children) {
      button.onclick = () => {
        showVote(prediction, button.textContent);
        withStorage(storage => storage.setItem(getStorageKey(prediction), button.textContent));
      };
    }
  }

  // The next user of a shared computer needs to start again.
  if (document.querySelector(".nbsim-prediction:not(.nbsim-pending)")) {
    const note = createElement("p", { className: "nbsim-note nbsim-restored" });
    const clearButton = createElement("button", { textContent: "Clear them, and start again" });
    clearButton.onclick = () => {
      withStorage(storage => predictions.forEach(prediction => storage.removeItem(getStorageKey(prediction))));
      location.replace(location.href.split("#")[0]);
    };
    note.append("This page has predictions from an earlier visit. ", clearButton);
    document.querySelector("article h1").after(note);
  }

  // A link to a hidden section, as from the table of contents, skips the predictions above it.
  function revealLinkTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target || target.offsetParent) return;
    predictions
      .filter(prediction => prediction.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING)
      .forEach(prediction => prediction.classList.remove("nbsim-pending"));
    target.scrollIntoView();
  }

  addEventListener("hashchange", revealLinkTarget);
  revealLinkTarget();

  // SITE VALUES: the page has one cell for each value, and displays the selected one.
  for (const row of queryAll(".nbsim-values")) {
    const buttons = [...row.children], cells = [...document.getElementsByClassName(row.dataset.cells)];
    buttons.forEach(pressedButton => pressedButton.onclick = () => {
      buttons.forEach(button => button.setAttribute("aria-pressed", button === pressedButton));
      cells.forEach((cell, index) => cell.classList.toggle("tag_other-value", String(index) !== pressedButton.value));
    });
  }

  // Multi-line output that is aligned with whitespace is a table, which phone.css scales to fit.
  for (const output of queryAll(".cell_output .highlight pre")) {
    const lines = output.textContent.trimEnd().split("\n");
    if (lines.length > 1 && /  |\t/.test(output.textContent)) {
      output.parentElement.classList.add("nbsim-columns");
      output.style.setProperty("--columns", Math.max(...lines.map(line => line.length)));
    }
  }
});
