"""Slow motion, camera tracking, label animation and the scale bar, on random systems too."""

import re

import numpy as np
import pytest
from scene_helpers import (
    PLANET_COLOR,
    SUN_COLOR,
    build_sequence,
    capture_text_boxes,
    find_pixels,
    locate_color,
    make_scene,
    simulate_planet,
)

from nbsim import Body, NbsimError, animate, draw, simulate, systems
from nbsim.constants import AU, KM, YEAR
from nbsim.plotting.layers import labels
from nbsim.plotting.layers.labels import compute_overlap
from nbsim.plotting.rendering import Painter
from nbsim.plotting.theme import THEMES

SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 200))]


def make_random_film(seed):
    """Return a run of a few random bodies, and a film of it with random options."""
    rng = np.random.default_rng(seed)
    count, dimensions = rng.integers(2, 7), rng.integers(2, 4)
    bodies = [
        Body(
            f"Body {k}",
            10 ** rng.uniform(-3, 0),
            rng.normal(size=dimensions),
            rng.normal(size=dimensions) * 0.4,
            radius=10 ** rng.uniform(-3, -1.7),
        )
        for k in range(count)
    ]
    run = simulate(bodies, rng.uniform(3, 15), G=1)
    tracked_names = rng.choice(run.names, rng.integers(1, count + 1), replace=False).tolist()
    options = {
        "start": run.duration * rng.choice([0, 0.3]),
        "slow_motion": bool(seed % 2),
        "follow": rng.choice([None, None, "Body 0", "centre of mass"]),
        "size": [(720, 460), (400, 700), (500, 500)][seed % 3],
    }
    return (
        run,
        tracked_names,
        options,
        build_sequence(animate(run, 6, keep_in_view=tracked_names, **options)),
    )


def capture_frame_texts(sequence, monkeypatch, indices=None):
    """Yield each frame, with its lines of text and their heights in layout pixels."""
    text_heights, draw_text = {}, Painter.draw_text

    def record_call(painter, text, position, *args, **kwargs):
        text_heights[text] = position[1]
        draw_text(painter, text, position, *args, **kwargs)

    monkeypatch.setattr(Painter, draw_text.__name__, record_call)
    for frame in sequence.render_frames(indices):
        yield frame, dict(text_heights)
        text_heights.clear()


@pytest.mark.parametrize("seed", SEEDS)
def test_camera_contains_tracked_bodies_and_moves_smoothly(seed):
    run, tracked_names, options, sequence = make_random_film(seed)
    relative_run = run.at(sequence.times).seen_from(options["follow"])
    corners = sequence.views.reshape(-1, 2, 2)
    centres, sizes = corners.mean(axis=2), np.diff(corners)[..., 0]
    for name in tracked_names:
        assert (np.abs(relative_run[name].position[:, :2] - centres) < 0.35 * sizes).all()
    axes_box = sequence.scene.panels[0].ax.bbox
    assert sizes[:, 0] / sizes[:, 1] == pytest.approx(axes_box.width / axes_box.height)
    zoom_steps, pan_steps = np.diff(np.log(sizes[:, 0])), np.diff(centres, axis=0) / sizes[1:]
    assert np.abs(zoom_steps).max() < 0.1 and np.abs(np.diff(zoom_steps)).max() < 0.015
    # It may track a fast pair, but its acceleration is limited.
    assert (np.abs(np.diff(pan_steps, axis=0)) < 0.02 + 0.2 * np.abs(pan_steps).max()).all()
    assert sequence.times[[0, -1]] == pytest.approx([options["start"], run.duration], abs=1e-9)
    time_steps = np.diff(sequence.times)
    assert time_steps.min() > 0 and np.abs(np.diff(time_steps)).max() < 0.07 * time_steps.max()


def test_scale_bar_matches_distance_in_every_frame(monkeypatch):
    system = systems.slingshot()
    system["Jupiter"].color, system["Probe"].color, system["Probe"].size = (
        SUN_COLOR,
        PLANET_COLOR,
        12,
    )
    run = simulate(system)
    options = {"slow_motion": True, "names": False, "trails": False}
    sequence = build_sequence(animate(run, 10, 4, keep_in_view=["Probe", "Jupiter"], **options))
    expected_distances, bar_lengths = run.at(sequence.times).distance("Probe", "Jupiter"), set()
    for distance, (frame, texts) in zip(
        expected_distances, capture_frame_texts(sequence, monkeypatch), strict=True
    ):
        (bar_label,) = [text for text in texts if text.endswith((" au", " km"))]
        value, unit = bar_label.replace(",", "").split(" ", 1)
        metres = float(value) * {"au": AU, "km": KM, "million km": 1e9}[unit]
        bar_pixels = np.ptp(find_pixels(frame[-30:-22], THEMES["dark"].muted, 90)[:, 0])
        separation_pixels = np.linalg.norm(
            locate_color(frame, PLANET_COLOR, 3) - locate_color(frame, SUN_COLOR, 3)
        )
        assert separation_pixels / bar_pixels * metres == pytest.approx(distance, rel=0.05)
        bar_lengths.add(metres)
    assert max(bar_lengths) > 100 * min(bar_lengths)


@pytest.mark.parametrize(
    ("preset", "body_names"),
    [
        ("flyby", ("Asteroid", "Earth")),
        ("comet", ("Comet", "Sun")),
        ("slingshot", ("Probe", "Jupiter")),
    ],
)
def test_slow_motion_peaks_at_closest_approach_and_displays_factor(preset, body_names, monkeypatch):
    run = simulate(systems.PRESETS[preset]())
    sequence = build_sequence(animate(run, slow_motion=True, keep_in_view=body_names))
    time_steps = np.diff(sequence.times)
    assert time_steps.argmin() == pytest.approx(
        sequence.times.searchsorted(run.nearest(*body_names).time), abs=4
    )
    slowest_text, later_text, fastest_text = (
        " | ".join(texts)
        for _, texts in capture_frame_texts(
            sequence,
            monkeypatch,
            [time_steps.argmin(), time_steps.argmin() + 12, time_steps.argmax()],
        )
    )
    displayed_factor = float(re.search(r"([\d.,]+)× slower", slowest_text)[1].replace(",", ""))
    assert (
        displayed_factor == pytest.approx(time_steps.max() / time_steps.min(), rel=0.1)
        and displayed_factor > 3
    )
    assert "slower" not in fastest_text
    assert re.search("t = [^|]*", slowest_text)[0] != re.search("t = [^|]*", later_text)[0]


@pytest.mark.parametrize(
    "bodies", [simulate_planet().system, [Body("Alone", 1)], [Body("A", 0), Body("B", 0)]]
)
def test_uniform_motion_is_not_slowed(bodies):
    sequence = build_sequence(animate(simulate(bodies, YEAR), slow_motion=True, keep_in_view=True))
    assert np.diff(sequence.times) == pytest.approx(YEAR / 239, rel=0.01)
    assert np.isfinite(sequence.views).all() and sequence.render_palette_samples()


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", systems.PRESETS)
def test_presets_support_slow_motion_and_tracking(name):
    run = simulate(systems.PRESETS[name]())
    for tracked_names in (False, True, run.names[-1], run.names[:2]):
        film = animate(
            run, 2, start=run.duration / 9, slow_motion=True, keep_in_view=tracked_names, grid=True
        )
        sequence = build_sequence(film)
        assert (np.diff(sequence.times) > 0).all()
        assert len({frame.tobytes() for frame in sequence.render_palette_samples()}) > 2


@pytest.mark.parametrize(
    ("options", "has_verdict"),
    [({}, True), ({"slow_motion": True}, True), ({"end": YEAR / 2}, False)],
)
def test_verdict_appears_at_top_only_if_film_reaches_end(options, has_verdict, monkeypatch):
    sequence = build_sequence(animate(simulate_planet(45), **options))
    early_texts, late_texts = (
        texts for _, texts in capture_frame_texts(sequence, monkeypatch, [120, 205])
    )
    assert "Planet escapes" not in early_texts
    assert (
        late_texts.get("Planet escapes", 0) > 400
        if has_verdict
        else "Planet escapes" not in late_texts
    )


def measure_label_motion(sequence, monkeypatch):
    """Return each label's movement relative to its marker per frame, and the overlap count."""
    offsets, steps, boxes, overlap_count = {}, [], [], 0
    draw_leader_line = labels._draw_leader_line

    def record_call(context, box, anchor, color):
        nonlocal overlap_count
        offset = np.subtract(
            box[::2], np.clip((anchor.x, anchor.y), context.box[::2], context.box[1::2])
        )
        steps.append(np.linalg.norm(offset - offsets.get((color, anchor.half_width), offset)))
        offsets[color, anchor.half_width] = offset
        overlap_count += compute_overlap(box, boxes) > 5
        boxes.append(box)
        draw_leader_line(context, box, anchor, color)

    monkeypatch.setattr(labels, "_draw_leader_line", record_call)
    for _ in sequence.render_frames():
        boxes.clear()
    return np.array(steps), overlap_count


@pytest.mark.parametrize(
    "name",
    [
        name if name == "planets_in_a_row" else pytest.param(name, marks=pytest.mark.slow)
        for name in systems.PRESETS
    ],
)
def test_label_speed_and_overlap_are_bounded(name, monkeypatch):
    sequence = build_sequence(animate(simulate(systems.PRESETS[name]()), size=(560, 400)))
    steps, overlap_count = measure_label_motion(sequence, monkeypatch)
    assert (steps > 7.01).sum() <= 0.01 * len(steps)  # the axes' edge may displace a label
    assert steps.max(initial=0) < 20 and overlap_count <= 0.12 * len(steps)


def test_hidden_axes_give_scale_bar_and_no_ticks(monkeypatch):
    scene = make_scene(simulate_planet(), {"axes": False})
    assert "0.5 au" in capture_text_boxes(scene, 0, monkeypatch)
    frame = scene.render_frame(0)
    margin_pixels = np.concatenate([frame[31:, :20], frame[31:, -20:]])
    assert (
        len(find_pixels(margin_pixels, THEMES["dark"].background, 1)) == margin_pixels[..., 0].size
    )
    with pytest.raises(NbsimError, match="is for films"):
        draw(simulate_planet(), keep_in_view=True)


@pytest.mark.parametrize("graph", [None, "speed"])
@pytest.mark.parametrize("count", [1, 2])
def test_portrait_layout_stacks_panels_and_graphs(count, graph):
    scene = make_scene(
        [simulate_planet()] * count, {"size": (1080, 1920), "graph": graph, "title": "Tall"}
    )
    zoom, boxes = scene.figure.dpi / 100, []
    for panel in scene.panels:
        boxes += [panel.ax.bbox.extents[[0, 2, 1, 3]] / zoom, *([panel.graph.box] if graph else [])]
    left, right, bottom, top = np.transpose(boxes)
    assert zoom > 1.8 and ((right - left) * zoom > 800).all()
    assert (top[1:] + 30 < bottom[:-1]).all() and bottom[-1] > 0
