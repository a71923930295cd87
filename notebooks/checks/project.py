# The checks for playground.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, draw, length, simulate, systems
from nbsim.constants import AU, DAY, KM, MINUTE, YEAR
real = systems.solar_system()
sun = real["Sun"].copy(position=(0, 0), velocity=(0, 0), fixed=True)
earth = real["Earth"].copy(position=(0, 0), velocity=(0, 0), fixed=True)

def placed(body, distance, speed, degrees=0):
    """A copy of a body, at a distance and angle from (0, 0), moving anticlockwise round it."""
    x, y = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    position, velocity = (distance * x, distance * y), (-speed * y, speed * x)
    return body.copy(position=position, velocity=velocity, fixed=False)


def satellite(distance_km=20_000, speed_km_s=4):
    craft = placed(Body("Satellite", mass=3000), distance_km * KM, speed_km_s * KM)
    run = simulate([earth, craft], duration=2 * DAY)
    orbit = run.orbit("Satellite", around="Earth")
    caption = f"Period {orbit.period / MINUTE:,.0f} minutes, eccentricity {orbit.eccentricity:.3f}"
    return draw(run, caption=caption, extent=65_000 * KM)


my_satellite = satellite(42_164, 3.075)


from nbsim import NbsimError, System
from nbsim.checks import Custom, Wrong, define_check
from nbsim.constants import HOUR
_TOO_LIGHT_TO_MATTER = 1e15  # kg
_SIDEREAL_DAY = 23 * HOUR + 56 * MINUTE

def _fly(answer, model, duration, with_burns=False):
    """The model answer's bodies under real gravity, started as the answer starts them."""
    cast = model.run.system
    shown = getattr(answer, "run", answer)  # a picture or a lab
    start = getattr(shown, "system", shown)
    try:
        given = System(start)
    except NbsimError:
        raise Wrong(
            "Give a mission: the project's function, with your numbers in brackets."
        ) from None
    names = [body.name for body in cast]
    if set(given.names) != set(names):
        raise Wrong(f"This project needs just these bodies: {', '.join(names)}.")
    bodies = []
    for body in cast:
        mine = given[body.name]
        if abs(mine.mass - body.mass) > 0.01 * body.mass + _TOO_LIGHT_TO_MATTER:
            raise Wrong(f"Keep the mass of {body.name} as the project gives it.")
        bodies.append(body.copy(position=mine.position, velocity=mine.velocity))
    try:
        return simulate(bodies, duration, burns=getattr(start, "burns", ()) if with_burns else ())
    except NbsimError as error:
        raise Wrong(str(error)) from None

def _need(met, otherwise):
    if not met:
        raise Wrong(otherwise)

def _need_orbit(run, name):
    verdict = run.verdict(name)
    _need(verdict.kind == "orbits", f"{verdict}.")

def _hovers(answer):
    run = _fly(answer, my_satellite, 2 * DAY)
    _need_orbit(run, "Satellite")
    orbit = run.orbit("Satellite", "Earth")
    _need(orbit.inclination < 1, "It must go round the same way as the Earth turns.")
    _need(
        orbit.eccentricity < 0.01,
        f"The eccentricity is {orbit.eccentricity:.3f}. Find the circular speed for its distance.",
    )
    hours, minutes = divmod(round(orbit.period / MINUTE), 60)
    _need(
        abs(orbit.period - _SIDEREAL_DAY) <= 10 * MINUTE,
        f"It is a circle, but it takes {hours} h {minutes} min. Try another distance.",
    )

define_check(
    "project.satellite",
    Custom(my_satellite, test=_hovers, praise="That orbit is called geostationary."),
)


def comet(distance_au=15, speed_km_s=4):
    ice = placed(Body("Comet", mass=2e14), distance_au * AU, speed_km_s * KM)
    run = simulate([sun, ice], duration=100 * YEAR)
    caption = f"Nearest to the Sun: {run.nearest('Comet', 'Sun') / AU:.2f} au"
    return draw(run, caption=caption, circles=[AU], extent=(-8 * AU, 46 * AU, -16 * AU, 16 * AU))


my_comet = comet(35.3, 0.9)


from nbsim.checks import Custom, define_check

def _returns(answer):
    run = _fly(answer, my_comet, YEAR)
    _need_orbit(run, "Comet")
    orbit = run.orbit("Comet", "Sun")
    _need(orbit.periapsis < AU, f"It comes no nearer than {orbit.periapsis / AU:.2f} au.")
    _need(abs(orbit.period / YEAR - 76) <= 2, f"It returns every {orbit.period / YEAR:.1f} years.")

define_check(
    "project.comet",
    Custom(my_comet, test=_returns, praise="Halley's comet has an orbit much like yours."),
)


def to_mars(speed_km_s=31, mars_ahead_degrees=90):
    mars = placed(real["Mars"], 1.524 * AU, 24.127 * KM, mars_ahead_degrees)
    probe = placed(Body("Probe", mass=1000, color="skyblue"), AU, speed_km_s * KM)
    run = simulate([sun, mars, probe], duration=YEAR)
    miss = run.nearest("Probe", "Mars")
    caption = f"Nearest to Mars: {miss / KM:,.0f} km, on day {miss.time / DAY:.0f}"
    return draw(run, caption=caption, circles=[AU, 1.524 * AU], extent=1.8 * AU)


my_trip = to_mars(32.75, 44.5)


from nbsim.checks import Custom, Wrong, define_check
from nbsim.units import describe

def _need_circle(run, name, around, radius):
    orbit = run.orbit(name, around)
    _need(
        orbit.eccentricity < 0.02 and abs(orbit.semi_major_axis / radius - 1) < 0.02,
        f"Keep {name} on its circle, {describe('length', radius)} from {around}.",
    )

def _need_arrival(run):
    _need_circle(run, "Mars", "Sun", 1.524 * AU)
    _need(abs(run.distance("Probe", "Sun")[0] / AU - 1) < 0.01, "Start 1 au from the Sun.")
    tilt = run.orbit("Probe", "Sun").inclination - run.orbit("Mars", "Sun").inclination
    _need(abs(tilt) < 90, "Go round the same way as Mars. Your rocket cannot turn you back.")
    _need(run["Probe"].speed[0] < 33.001 * KM, "Your rocket cannot give more than 33 km/s.")
    miss = run.nearest("Probe", "Mars")
    if miss > 1e6 * KM:
        short = run.farthest("Probe", "Sun") < 1.524 * AU - 1e6 * KM
        _need(not short, "The probe falls back before it reaches the orbit of Mars.")
        raise Wrong(f"It goes far enough, but misses Mars by {miss / 1e9:.1f} million km.")

define_check(
    "project.mars",
    Custom(
        my_trip,
        test=lambda answer: _need_arrival(_fly(answer, my_trip, YEAR)),
        praise="The planets line up like that every 26 months.",
    ),
    marks=2,
)


from nbsim import Burn

def stay_at_mars(speed_km_s=32.75, mars_ahead_degrees=44.5, brake_m_s=1000):
    flyby = to_mars(speed_km_s, mars_ahead_degrees).run
    miss = flyby.nearest("Probe", "Mars")
    brake = Burn("Probe", time=miss.time, forward=-brake_m_s, around="Mars")
    run = simulate(flyby.system, duration=YEAR, burns=[brake])
    out = run.distance("Probe", "Mars")[run.times >= 300 * DAY].max() / KM
    caption = f"It brakes {miss / KM:,.0f} km from Mars. After day 300: up to {out:,.0f} km"
    return draw(run, time=miss.time, follow="Mars", caption=caption, circles=[5e8], extent=8e8)


my_capture = stay_at_mars(32.75, 45, 2200)


from nbsim.checks import Custom, define_check

def _stays_at_mars(answer):
    run = _fly(answer, my_capture, YEAR, with_burns=True)
    burns = run.system.burns
    _need(all(burn.body == "Probe" for burn in burns), "Only the probe has an engine.")
    fuel = sum(length((burn.forward, burn.outward, burn.normal)) for burn in burns)
    _need(fuel <= 2300, f"That needs {fuel:,.0f} m/s, and you have fuel for 2,300.")
    _need_arrival(run)
    _need(run["Probe"].mass[-1] > 0, f"{run.verdict('Probe')}.")
    _need(burns, "It reaches Mars, but it has no burn to keep it there.")
    farthest = run.at(np.linspace(300 * DAY, YEAR, 500)).distance("Probe", "Mars").max()
    _need(
        farthest <= 500_000 * KM,
        f"It reaches Mars, but after day 300 it is up to {farthest / KM:,.0f} km away.",
    )
    _need(run.orbit("Probe", "Mars", at=YEAR).bound, "It is near Mars, but too fast to stay.")

define_check(
    "project.mars_orbit",
    Custom(my_capture, test=_stays_at_mars, praise="Mars has a new moon."),
    marks=2,
)


def two_suns(distance_au=1.5, speed_km_s=33):
    star_a = placed(sun.copy(name="Star A"), 0.5 * AU, 21.06 * KM)
    star_b = placed(sun.copy(name="Star B", color="gold"), 0.5 * AU, 21.06 * KM, 180)
    planet = placed(earth.copy(name="Planet"), distance_au * AU, speed_km_s * KM)
    run = simulate([star_a, star_b, planet], duration=100 * YEAR)
    out = length(run["Planet"].position) / AU
    caption = f"From the centre: {out.min():.2f} to {out.max():.2f} au"
    return draw(run, caption=caption, circles=[AU, 2.5 * AU], extent=3.2 * AU)


my_planet = two_suns(2.3, 27.8)


from nbsim.checks import Custom, Wrong, define_check
from nbsim.units import describe

def _need_between(run, who, distances, low, high):
    """Only the first slip is reported: what follows it is often chaotic."""
    for slip in np.argwhere((distances < low) | (distances > high))[:1]:
        how = "near" if distances[tuple(slip)] < low else "far"
        time = run.times[slip[0]]
        when = f"after {describe('time', time, digits=2)}" if time else "at the start"
        raise Wrong(f"{who} is too {how} {when}.")

def _survives_two_suns(answer):
    run = _fly(answer, my_planet, 100 * YEAR).seen_from("centre of mass")
    _need_circle(run, "Star B", "Star A", AU)
    _need_between(run, "The planet", length(run["Planet"].position), AU, 2.5 * AU)

define_check(
    "project.two_suns",
    Custom(my_planet, test=_survives_two_suns, praise="Real planets do this: Kepler-16b is one."),
    marks=2,
)


def to_moon(speed_km_s=10.9, moon_ahead_degrees=110):
    target = placed(real["Moon"], 384_400 * KM, 1.018 * KM, moon_ahead_degrees)
    ship = placed(Body("Ship", mass=30_000, color="gold"), earth.radius + 200 * KM, speed_km_s * KM)
    run = simulate([earth, target, ship], duration=10 * DAY)
    caption = f"Nearest to the Moon: {run.nearest('Ship', 'Moon') / KM:,.0f} km"
    return draw(run, caption=caption, extent=(-5e8, 1e8, -2e8, 3e8))


my_voyage = to_moon(10.94, 130)


from nbsim.checks import Custom, define_check
from nbsim.constants import EARTH_RADIUS

def _comes_home(answer):
    run = _fly(answer, my_voyage, 10 * DAY)
    _need_circle(run, "Moon", "Earth", 384_400 * KM)
    height = run.distance("Ship", "Earth")[0] - EARTH_RADIUS
    _need(abs(height - 200 * KM) < 50 * KM, "Start 200 km above the ground.")
    hit = [event.bodies[0] for event in run.events]
    _need("Moon" not in hit, "The ship hits the Moon. Give it a little more room.")
    miss = run.nearest("Ship", "Moon")
    _need(miss <= 10_000 * KM, f"It gets no nearer to the Moon than {miss / KM:,.0f} km.")
    _need(
        "Earth" in hit,
        "It passes the Moon, but is not home in 10 days. Try the other side, or another distance.",
    )

define_check(
    "project.free_return",
    Custom(my_voyage, test=_comes_home, praise="A path like this brought Apollo 13 home."),
    marks=2,
)


def far_moon(distance_km=800_000, speed_km_s=0.7):
    home = placed(earth, AU, 29.785 * KM)
    far = placed(real["Moon"], AU + distance_km * KM, (29.785 + speed_km_s) * KM)
    run = simulate([sun, home, far], duration=10 * YEAR)
    near, out = run.nearest("Moon", "Earth") / KM, run.farthest("Moon", "Earth") / KM
    caption = f"From the Earth: {near:,.0f} to {out:,.0f} km"
    limits = [650_000 * KM, 2_000_000 * KM]
    return draw(run, caption=caption, follow="Earth", circles=limits, extent=2.3e9, verdict=False)


my_moon = far_moon(950_000, -0.68)


from nbsim.checks import Custom, define_check

def _keeps_its_moon(answer):
    run = _fly(answer, my_moon, 10 * YEAR)
    _need(abs(run.distance("Earth", "Sun")[0] / AU - 1) < 0.02, "Keep the Earth 1 au from the Sun.")
    _need_between(run, "The Moon", run.distance("Moon", "Earth"), 650_000 * KM, 2e6 * KM)

define_check(
    "project.far_moon",
    Custom(
        my_moon,
        test=_keeps_its_moon,
        praise="Most of Jupiter's outer moons go round backwards, which is safer so far out.",
    ),
    marks=2,
)


def ring(speed_km_s=20, years=2):
    stars = [
        placed(sun.copy(name=name, color=None), AU, speed_km_s * KM, degrees)
        for name, degrees in [("A", 0), ("B", 90), ("C", 180), ("D", 270)]
    ]
    run = simulate(stars, duration=years * YEAR)
    out = length(run.positions) / AU
    caption = f"From the centre: {out.min():.3f} to {out.max():.3f} au"
    return draw(run, caption=caption, circles=[AU], extent=2.5 * AU, verdict=False)


my_ring = ring(29.14)


from nbsim.checks import Custom, define_check

def _holds_the_ring(answer):
    run = _fly(answer, my_ring, 2 * YEAR).seen_from("centre of mass")
    _need_between(run, "A star", length(run.positions), 0.99 * AU, 1.01 * AU)

define_check(
    "project.ring",
    Custom(
        my_ring,
        test=_holds_the_ring,
        praise="It is balanced, but not stable: given ten years, a tiny error breaks it.",
    ),
    marks=2,
)


from pathlib import Path
from tempfile import mkdtemp
from nbsim import load
catalogue = Path(mkdtemp(), "asteroids.csv")  # in a new temporary directory

catalogue.write_text("""full_name,a,e,i,om,w,ma,epoch
433 Eros,1.458,0.2227,10.83,304.27,178.91,86.67,2460600.5
25143 Itokawa,1.324,0.2803,1.62,69.08,162.82,142.57,2460600.5
99942 Apophis,0.9224,0.1911,3.34,203.90,126.67,227.76,2460600.5
162173 Ryugu,1.191,0.1911,5.87,251.29,211.61,327.33,2460600.5
""")

asteroids = load(catalogue)


from nbsim import Burn

def change_plane(day=60, normal_m_s=-2000):
    probe = asteroids["433 Eros"].copy(name="Probe", mass=1000)
    burn = Burn("Probe", time=day * DAY, normal=normal_m_s)
    run = simulate([sun, probe], duration=3 * YEAR, burns=[burn])
    height = run.at(burn.time)["Probe"].position[0, 2] / AU
    tilt = run.orbit("Probe", at=run.duration).inclination
    caption = f"It burns at a height of {height:.2f} au, and ends with a tilt of {tilt:.1f}°"
    return draw(run, caption=caption, tilt=75, circles=[AU], extent=(-2 * AU, 2 * AU, -AU, AU))


my_turn = change_plane(170, -3760)


from nbsim.checks import Custom, define_check

def _reaches_the_plane(answer):
    run = _fly(answer, my_turn, 3 * YEAR, with_burns=True)
    probe, eros = run.system["Probe"], my_turn.run.system["Probe"]
    _need(
        len(probe.position) == 3
        and length(probe.position - eros.position) < 0.01 * AU
        and length(probe.velocity - eros.velocity) < 100,
        "Start the probe with the position and velocity of Eros.",
    )
    fuel = sum(length((burn.forward, burn.outward, burn.normal)) for burn in run.system.burns)
    _need(fuel <= 4000, f"That needs {fuel:,.0f} m/s, and you have fuel for 4,000.")
    tilt = run.orbit("Probe", "Sun", at=run.duration).inclination
    _need(tilt < 1, f"It ends with a tilt of {tilt:.1f}°.")

define_check(
    "project.asteroid",
    Custom(my_turn, test=_reaches_the_plane, praise="A turn costs least where the probe is slow."),
    marks=2,
)
