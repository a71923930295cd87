"""Right and wrong answers to lesson 0, as students might write them."""

from nbsim.constants import AU, KM

CORRECT_ANSWERS = {
    "setup.moon_mass": [7e22, 7 * 10**22, 7.35e22],
    "setup.earth_position": [(-AU, 0), [-1 * AU, 0.0], (-150e6 * KM, 0)],
    "setup.model": [23.65, 24, 1.5e11 / 6.957e8 * 0.11],
}

INCORRECT_ANSWERS = {
    "setup.moon_mass": [(7 * 10 ^ 22, "^"), (7 * 10e22, "ten times"), ("7e22 kg", "text")],
    "setup.earth_position": [
        ((-1, 0), "Multiply by AU"),
        ((AU, 0), "right of the Sun"),
        (-AU, "direction is missing"),
        ((-150e6, 0), "km"),
    ],
    "setup.model": [(215, "Sun radii"), (11.8, "width"), (3, "too small")],
}
