"""Right and wrong answers to lesson 1, as students might write them."""

from nbsim import Body
from nbsim.constants import AU

sun = Body("Sun", 1.98892e30)
mercury = Body("Mercury", 3.285e23, (0.387 * AU, 0))
venus = Body("Venus", 4.867e24, (0.723 * AU, 0))
earth = Body("Earth", 5.972e24, (-AU, 0))
mars = Body("mars", 6.39e23, (-1.524 * AU, 0))

CORRECT_ANSWERS = {
    "planets.venus": [venus, Body("venus", 4.87e24, [1.08e11, 0], color="pink")],
    "planets.list": [[sun, mercury, venus, earth, mars], [mars, earth, sun, venus, mercury]],
    "planets.own": [Body("Jörð", 1, (2 * AU, -1.5 * AU)), Body("X", 5e24, (1.77 * AU, 1.77 * AU))],
}

INCORRECT_ANSWERS = {
    "planets.venus": [
        (venus.copy(position=(0.723, 0)), "in au"),
        (venus.copy(name="Mercury"), "Change the name"),
        (venus.copy(mass=4.867e23), "mass of Venus"),
        (venus.copy(color="yelow"), "yellow"),
    ],
    "planets.list": [
        ([sun, mercury, venus, earth], "Mars"),
        ([sun, mercury, ..., earth, mars], "three dots"),
        (["sun", "mercury"], "no quotes"),
        ([sun, mercury, venus, earth, mars.copy(position=(1.524 * AU, 0))], "sign"),
        ([sun, mercury, venus, earth, mars, mars], "more than once"),
        ([[sun, mercury, earth], venus, mars], "a list where"),
    ],
    "planets.own": [
        (Body("X", 1, (1.25 * AU, 1.25 * AU)), "1.77 au"),
        (Body("X", 1, (2.5 * AU, 0)), "on an axis"),
        (Body("X", 1, (1.5, 2)), "multiply by AU"),
        (Body("Mars", 1, (1.5 * AU, 2 * AU)), "new name"),
        (Body("X", 6 * 10 ^ 24, (1.5 * AU, 2 * AU)), "only 36 kg"),
    ],
}
