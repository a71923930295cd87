"""`webcodecs.js`, called as `encoders.py` calls it. FFmpeg and the browser decode its MP4."""

import base64
from pathlib import Path

import av
import numpy as np
import pytest

from nbsim import animate
from nbsim.plotting.animation import encoders
from plotting.scene_helpers import build_sequence, simulate_planet
from support.browsers import open_browser

SOURCE = Path(encoders.__file__).with_name("webcodecs.js").read_text(encoding="utf-8")
ENCODE_SCRIPT = """
const [source, frames, width, height, fps] = arguments;
return (async () => {
  const encoder = new (eval(source).Mp4Encoder)(width, height, fps);
  for (const frame of frames.map(atob)) {
    await encoder.addFrame(Uint8Array.from(frame, (character) => character.charCodeAt()));
  }
  const bytes = await encoder.finish(), video = document.createElement("video");
  video.src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
  await new Promise((resolve, reject) => {
    Object.assign(video, { onloadeddata: resolve, onerror: reject });
  });
  return [[...bytes], [video.videoWidth, video.videoHeight, video.duration]];
})();
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    (page := tmp_path_factory.mktemp("page") / "empty.html").touch()
    with open_browser("chromium") as opened:
        opened.get(page.as_uri())  # WebCodecs requires a secure context
        yield opened


@pytest.mark.parametrize(("size", "fps"), [((320, 240), 30), ((334, 202), 7.5)])
def test_mp4_decodes_with_original_frames_and_times(browser, size, fps, tmp_path):
    film = animate(simulate_planet(35), 12 / fps, fps, size=size)
    frames = list(build_sequence(film).render_frames())
    for frame in frames:
        frame[:48, :48, :3] = 0, 200, 40  # the wrong YUV matrix would shift this by over 15 levels
    encoded_frames = [base64.b64encode(frame).decode() for frame in frames]
    content, properties = browser.execute_script(ENCODE_SCRIPT, SOURCE, encoded_frames, *size, fps)
    assert properties == pytest.approx([*size, 12 / fps], abs=0.002)
    (tmp_path / "film.mp4").write_bytes(bytes(content))
    with av.open(tmp_path / "film.mp4") as container:
        decoded_frames = list(container.decode(video=0))
    assert [frame.time for frame in decoded_frames] == pytest.approx(np.arange(12) / fps)
    for decoded, expected in zip(decoded_frames, frames, strict=True):
        errors = np.abs(decoded.to_ndarray(format="rgb24").astype(int) - expected[..., :3])
        assert errors.mean() < 4 and errors[24, 24].max() < 8


def test_support_requires_working_encoder(browser):
    script = "return eval(arguments[0]).isSupported"
    assert browser.execute_script(script, SOURCE) is True
    assert browser.execute_script(f"const VideoEncoder = undefined; {script}", SOURCE) is False
    assert browser.execute_script(script, SOURCE.replace("avc1.42", "none.42")) is False
