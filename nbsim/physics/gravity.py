"""The parameters of the built-in force law. The inverse-square law itself is in newton.py."""

from dataclasses import dataclass

from nbsim.errors import NbsimError
from nbsim.validation import reject_unknown_keywords, validate_number

POWER_RANGE = (-2, 6)  # outside this range, rᵖᵒʷᵉʳ overflows for distances in metres


@dataclass(frozen=True, init=False)
class Gravity:
    """The built-in force law, for `simulate(force=...)`: an attraction of G m₁ m₂ / r^`power`.

    It acts between every two bodies. Each parameter is also a read-only attribute.

    Parameters
    ----------
    power : float, default 2
        The exponent of the distance r, from -2 to 6.
    softening : float, default 0
        A length s, in m, over which each mass is spread so that close passes stay gentle
        (Plummer softening). It multiplies the force by (r² / (r² + s²))^((`power` + 1) / 2).
    clamp : (float, float), optional
        `(low, high)`, in m: the r in the formula is held between these distances, as games do.
        It cannot be combined with `softening`. With either, point masses pass through each other.

    Examples
    --------
    >>> from nbsim import Body, Gravity, System
    >>> pair = [Body("A", mass=1), Body("B", mass=1, position=(2, 0))]
    >>> print(System(pair, G=1, force=Gravity(power=3)).forces()[0, 0].round(6))
    0.125
    """

    power: float
    softening: float
    clamp: tuple[float, float] | None

    @reject_unknown_keywords
    def __init__(
        self,
        power: float = 2,
        softening: float = 0,
        clamp: tuple[float, float] | None = None,
    ) -> None:
        power = validate_number("The power of Gravity", power)
        if not POWER_RANGE[0] <= power <= POWER_RANGE[1]:
            raise NbsimError(
                f"The power of Gravity is {power:g}. "
                f"Use one from {POWER_RANGE[0]} to {POWER_RANGE[1]}."
            )
        softening = validate_number("The softening", softening, at_least=0)
        if clamp is not None:
            if not isinstance(clamp, tuple | list) or len(clamp) != 2:
                raise NbsimError(f"clamp is {clamp!r}. Give two distances, such as clamp=(5, 25).")
            if softening:
                raise NbsimError(
                    f"softening={softening:g} and clamp={clamp!r} both limit the force in a close "
                    "pass. Use only one."
                )
            low = validate_number("The low end of clamp", clamp[0], above=0)
            clamp = (low, validate_number("The high end of clamp", clamp[1], at_least=low))
        vars(self).update(power=power, softening=softening, clamp=clamp)

    @property
    def is_singular(self) -> bool:
        """Whether the force grows without limit as two bodies meet."""
        return self.power > 0 and not self.softening and self.clamp is None

    def __repr__(self) -> str:
        arguments = [
            f"{key}={value!r}" for key, value in vars(self).items() if value != vars(NEWTON)[key]
        ]
        return f"Gravity({', '.join(arguments)})"


NEWTON = Gravity()
