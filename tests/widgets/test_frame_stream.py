"""Decoded packets, compared with the frames that were rendered."""

import io

import numpy as np
import pytest
from PIL import Image

from nbsim import lab, systems
from nbsim.plotting.layers import labels
from nbsim.plotting.layers.labels import MAX_LABEL_SPEED
from nbsim.widgets.frame_stream import MAX_COLOR_ERROR, FrameStream
from support.frame_reader import FrameReader


def generate_random_frames(rng):
    """Yield frames of odd sizes with patches of noise. Some are resized, and some are None."""
    frame = np.zeros((1, 1, 4), np.uint8)
    while True:
        if rng.random() < 0.15:
            frame = np.full((*rng.integers(1, 70, 2), 4), rng.integers(256), np.uint8)
        y, x = np.sort(rng.integers(0, frame.shape[:2], (2, 2)), axis=0).T
        frame = frame.copy()
        patch = frame[y[0] : y[1], x[0] : x[1]]
        patch[..., :3] = rng.integers(0, rng.choice([1, 4, 256]), (*patch.shape[:2], 3))
        yield frame if rng.random() < 0.9 else None


@pytest.mark.parametrize("seed", range(4))
def test_random_frames_decode_exactly_or_within_tolerance(seed):
    rng = np.random.default_rng(seed)
    stream, reader, frames = FrameStream(), FrameReader(), generate_random_frames(rng)
    for number in range(1, 25):
        rendered = [({"k": k}, next(frames)) for k in range(rng.integers(1, 5))]
        lossless, is_new = rng.random(2) < (0.5, 0.2)
        if is_new:
            stream.request_keyframe()
            reader = FrameReader()
        sequence_numbers, packet = stream.encode_packet(rendered, lossless)
        assert sequence_numbers == {
            "number": number,
            "previous": None if is_new else number - 1 or None,
        }
        for (state, frame), (decoded_state, pixels) in zip(
            rendered, reader.read_packet(packet), strict=True
        ):
            assert decoded_state == state and (frame is None) == (pixels is None)
            if frame is not None:
                assert abs(frame[..., :3] - pixels.astype(int)).max() <= (
                    0 if lossless else MAX_COLOR_ERROR
                )


def test_lossless_frame_keeps_more_than_65536_colors():
    frame = np.random.default_rng(0).integers(0, 256, (300, 300, 4), np.uint8)
    [(_, pixels)] = FrameReader().read_packet(FrameStream().encode_packet([({}, frame)])[1])
    assert (pixels == frame[..., :3]).all()


def test_interrupted_packet_leaves_gap_in_sequence():
    def generate_interrupted_frames():
        yield {}, np.ones((4, 8, 4), np.uint8)
        raise KeyboardInterrupt

    stream = FrameStream()
    first_numbers, _ = stream.encode_packet([({}, np.zeros((4, 8, 4), np.uint8))])
    with pytest.raises(KeyboardInterrupt):
        stream.encode_packet(generate_interrupted_frames())
    assert stream.encode_packet([({}, None)])[0]["previous"] not in (None, first_numbers["number"])


def generate_playback(ratio, frame_count, start_fraction=0.3):
    player = lab(systems.inner_planets())._player
    request = {
        "seekCount": 0,
        "fraction": start_fraction,
        "size": player.size,
        "events": [{"kind": "seek"}],
    }
    player.apply_request(request | {"ratio": ratio})
    for _ in range(frame_count):
        yield player.render_frame(60)
        player.time_fraction += 1 / (60 * player.playback_seconds)


@pytest.mark.parametrize("ratio", [1, 2])
def test_playback_beats_jpeg_error_in_tenth_of_bytes(ratio):
    stream, reader, (first_frame, *later_frames) = (
        FrameStream(),
        FrameReader(),
        generate_playback(ratio, 10),
    )
    reader.read_packet(stream.encode_packet([first_frame], lossless=False)[1])
    reader.read_packet(packet := stream.encode_packet(later_frames, lossless=False)[1])
    rendered = later_frames[-1][1][..., :3]
    Image.fromarray(rendered).save(jpeg := io.BytesIO(), "jpeg", quality=88, subsampling=0)
    assert len(packet) / len(later_frames) < jpeg.tell() / 10
    stream_errors, jpeg_errors = (
        abs(rendered - np.asarray(decoded, float)) for decoded in (reader.pixels, Image.open(jpeg))
    )
    assert (stream_errors**2).mean() < (
        jpeg_errors**2
    ).mean() / 2 and stream_errors.max() <= jpeg_errors.max()


def test_label_speed_is_limited_during_playback(monkeypatch):
    offsets, get_label_box = {}, labels.place_beside_marker

    def record_offset(context, index, dot):
        box = get_label_box(context, index, dot)
        offsets.setdefault(index, []).append((box[0] - dot.x, box[2] - dot.y))
        return box

    monkeypatch.setattr(labels, "place_beside_marker", record_offset)
    assert all(frame is not None for _, frame in generate_playback(1, 60))
    max_steps = [np.hypot(*np.diff(positions, axis=0).T).max() for positions in offsets.values()]
    assert len(max_steps) == 5 and 1 < max(max_steps) < MAX_LABEL_SPEED / 60 + 1e-6
