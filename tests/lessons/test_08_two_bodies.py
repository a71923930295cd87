"""The figures in the text and teacher's notes of lesson 8 match its runs."""

from pytest import approx

from figures import make_lesson_fixture
from nbsim import length
from nbsim.constants import AU, DAY, JUPITER_MASS, SUN_MASS

lesson = make_lesson_fixture("08_two_bodies")


def test_initial_conditions(lesson):
    heavy, light = lesson.pair
    lesson.assert_figures("balls are # m apart", length(light.position - heavy.position))
    lesson.assert_figures("Heavy has # times the mass", heavy.mass / light.mass)
    lesson.assert_figures("to the right, at # and # m/s", heavy.velocity[0], light.velocity[0])
    lesson.assert_figures("Light starts # times as fast", light.velocity[0] / heavy.velocity[0])
    lesson.assert_figures("Steps of # s are slow", lesson.mine.system.dt)


def test_centre_of_mass_drift_and_ellipses(lesson):
    run = lesson.run
    drift = (run.centre_of_mass[-1] - run.centre_of_mass[0]) / run.duration
    assert drift == approx([0.2198, 0], abs=5e-5)
    assert lesson.orbit.eccentricity == approx(0.763, abs=5e-4)
    assert lesson.orbit.period == approx(261.7, abs=0.05)
    centred = run.seen_from("centre of mass")
    assert centred["Light"].position == approx(-100 * centred["Heavy"].position, abs=1e-6)
    assert centred["Heavy"].position[0] == approx([0, -3.96], abs=0.005)
    assert centred.at([lesson.orbit.period]).positions[0] == approx(centred.positions[0], abs=1e-6)
    lesson.assert_figures("the drift stays at # m/s", drift[0])
    heavy, light = (length(centred[name].position[0]) for name in ("Heavy", "Light"))
    lesson.assert_figures("at the start it gives # m", heavy)
    lesson.assert_figures("Heavy is # m from the balance point", heavy)
    lesson.assert_figures("turned round and # times smaller", light / heavy)
    lesson.assert_figures("zoom in # times", light / heavy)


def test_constant_acceleration_step_grows_orbit(lesson):
    assert lesson.stepped.farthest("Light", "Heavy") == approx(416, abs=0.5)
    assert lesson.run.farthest("Light", "Heavy") == approx(400)
    lesson.assert_figures("which here is # m", lesson.run.farthest("Light", "Heavy"))


def test_speed_is_inverse_to_mass(lesson):
    run = lesson.binary(3, 1).run
    assert run["Blue"].speed == approx(3 * run["Orange"].speed)
    assert lesson.wobble["Star"].speed == approx(12.5, abs=0.05)
    run = lesson.binary(*lesson.read_figures("with masses of # to #")).run
    lesson.assert_figures(
        "the lighter star is # times as fast", run["Blue"].speed[0] / run["Orange"].speed[0]
    )
    lesson.assert_figures("does to our Sun: # m/s", lesson.wobble["Star"].speed[0])


def test_planet_of_51_pegasi_matches_published_values(lesson):
    """Marcy and others (1997): 4.231 days, 56 m/s, 0.051 au and 0.45 Jupiters."""
    assert lesson.found.mass / JUPITER_MASS == approx(0.45, abs=0.005)
    assert lesson.model["Star"].speed == approx(56, abs=1)
    assert lesson.model.orbit("Planet").period / DAY == approx(4.231, rel=0.01)
    assert lesson.distance / AU == approx(0.051)
    speed, days = lesson.read_figures("It moves at # m/s, and repeats every # days")
    assert lesson.found.mass == approx(
        lesson.planet_mass(SUN_MASS, speed, lesson.distance, days * DAY)
    )
    lesson.assert_figures("repeats every # days", days)
    lesson.assert_figures(
        "give # au and at least # Jupiters", lesson.distance / AU, lesson.found.mass / JUPITER_MASS
    )
    lesson.assert_figures("about a ~ of the Earth's distance", AU / lesson.distance)
