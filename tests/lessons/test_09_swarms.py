"""The figures in the text and teacher's notes of lesson 9 match its runs."""

import numpy as np
from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import Gravity, length, simulate, systems

lesson = make_lesson_fixture("09_swarms")


def test_clamp_limits(lesson):
    lower_limit, upper_limit = lesson.pair.force.clamp
    lesson.assert_figures(
        "under # counts as #, and anything over # counts as #",
        lower_limit,
        lower_limit,
        upper_limit,
        upper_limit,
    )
    lesson.assert_figures("Gravity(clamp=(#, #))", lower_limit, upper_limit)
    lesson.assert_figures("agree only from # to #", lower_limit, upper_limit)
    lesson.assert_figures("Between # and #, r is", lower_limit, upper_limit)
    for template in [
        "far limit at #.",
        "a dot is # from",
        "Beyond # the",
        "more than # from it",
        "With a limit of #",
    ]:
        lesson.assert_figures(template, upper_limit)
    a, b = lesson.pair
    separation = length(a.position - b.position)
    lesson.assert_figures("A and B start # apart", separation)
    lesson.assert_figures("pull at #", separation)
    lesson.assert_figures("You can use pull(#, #, #)", a.mass, b.mass, separation)
    assert lesson.times_stronger == approx((separation / upper_limit) ** 2)


def test_pair_is_bound_only_under_clamp(lesson):
    assert lesson.game.distance("A", "B") == approx(160, rel=0.03)
    assert lesson.newton.verdict("A").kind == "escapes"
    assert lesson.throw(2.5).run.verdict("A").kind == "orbits"

    def is_escaping(speed):
        newtonian_run = simulate(lesson.throw(speed).run.system, force=Gravity(), method="accurate")
        return newtonian_run.verdict("A").kind == "escapes"

    assert not is_escaping(0.22)
    assert is_escaping(0.23)

    initial_speed = length(lesson.pair["A"].velocity)
    lesson.assert_figures(
        "at any speed above #, and each has #", find_threshold(is_escaping, 0.2, 0.3), initial_speed
    )


def test_upper_clamp_of_160_matches_newton(lesson):
    def measure_position_error(far_limit):
        run = lesson.throw(0.1, far_limit).run
        newtonian_run = simulate(run.system, force=Gravity())
        return np.abs(run.positions[-1] - newtonian_run.positions[-1]).max()

    assert measure_position_error(160) < 0.01
    assert measure_position_error(140) > 5
    speed = lesson.read_figures("Set the speed to #.")
    farthest = lesson.throw(speed, 400).run.farthest("A", "B")
    template = "At a speed of # the two are never more than # apart, so with a far limit of #"
    lesson.assert_figures(template, speed, farthest, farthest)


def test_stopping_distance_matches_run(lesson):
    centre = lesson.pair["A"].copy(position=(0, 0), fixed=True)
    particle = lesson.pair["B"].copy(position=(25, 0), velocity=(2, 0))
    run = simulate([centre, particle], 200, G=1, force=Gravity(clamp=(5, 25)))
    assert run.farthest("B", "A") - 25 == approx(lesson.stopping_distance(2, 8))


def test_swarm_and_wall_figures(lesson):
    swarm = lesson.swarm
    lesson.assert_figures("drop # bodies from rest", len(swarm))
    lesson.assert_figures("the # dots push", len(lesson.pushers))
    lightest, heaviest = lesson.read_figures("with masses from # to #,")
    masses = np.array([systems.swarm(seed).masses for seed in range(50)])
    assert (masses.min(), masses.max()) == approx((lightest, heaviest), abs=0.04)
    lesson.assert_figures(", and G = #.", swarm.G)
    lesson.assert_figures("A mass of # follows your mouse", lesson.mouse.mass)
    width, x = lesson.read_figures("With a width of #, a dot at #")
    lesson.assert_figures(
        "is # too far, so it belongs at #", x - width, lesson.bounce(x, 1, width)[0]
    )


def test_whirl_radii_oscillate(lesson):
    radii = length(lesson.whirl.positions[:45, 1:])
    assert (radii.max(axis=0) > 1.08 * radii[0]).all()
    assert (radii.argmax(axis=0) < 40).all()


def test_whirl_speed_exceeds_circular_speed(lesson):
    centre, *particles = whirl = lesson.whirl.system
    lesson.assert_figures("# small dots start", len(particles))
    lesson.assert_figures("speed of #, under", length(particles[0].velocity))
    lesson.assert_figures("# is too fast for", length(particles[0].velocity))
    lesson.assert_figures("times its mass M is #", whirl.G * centre.mass)
    lesson.assert_figures("each dot has mass #, with G = #", particles[0].mass, whirl.G)
    lesson.assert_figures(
        "mass is #, which pulls just as # does with G = #", centre.mass, lesson.GM, lesson.G
    )
    inner_radius, outer_radius = lesson.read_figures("start between # and # from")
    radii = length(np.array([systems.whirl(seed).positions[1:] for seed in range(30)]))
    assert (radii.min(), radii.max()) == approx((inner_radius, outer_radius), abs=0.9)
    speed, compute_circular_speed = length(particles[0].velocity), lesson.ring_speed
    lesson.assert_figures(
        r"\sqrt{#r}, runs from # to #, so # is too fast",
        compute_circular_speed(1) ** 2,
        compute_circular_speed(inner_radius),
        compute_circular_speed(outer_radius),
        speed,
    )
    lesson.assert_figures("does suit a speed of #", speed)
    lesson.assert_figures("but it is beyond #", outer_radius)
    lesson.assert_figures(
        "The formula gives #, outside",
        find_threshold(lambda r: compute_circular_speed(r) > speed, 250, 300),
    )


def test_ring_radii_are_constant_with_opposite_speed_trends(lesson):
    for run, tolerance, trend in [(lesson.game_ring, 0.08, 1), (lesson.newton_ring, 1e-8, -1)]:
        radii, speeds = length(run.positions[:, 1:]), length(run.velocities[0, 1:])
        assert np.abs(radii / radii[0] - 1).max() < tolerance
        assert (trend * np.diff(speeds[radii[0].argsort()]) > 0).all()


def test_exam_question_two_moons(lesson):
    distance_ratio = lesson.read_figures("One is # times as far")
    speed_ratio = lesson.newton_speed(1) / lesson.newton_speed(distance_ratio)
    lesson.assert_figures("moves at # the speed", speed_ratio)
    lesson.assert_figures(
        r"(\frac{1}{#})^2 / # = \frac{1}{#}",
        speed_ratio,
        distance_ratio,
        speed_ratio**2 * distance_ratio,
    )
    lesson.assert_figures("That is 1/#^2 at # times", distance_ratio, distance_ratio)
