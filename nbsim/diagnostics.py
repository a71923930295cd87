"""A smoke test of each part of nbsim, with the fix for any that fails."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import nbsim
from nbsim.errors import NbsimError
from nbsim.runtime.environment import format_python_command


def doctor() -> None:
    """Test a simulation, a picture, sliders and a film, and print how to fix any that fails.

    The output is the same on every machine where everything works.

    Examples
    --------
    >>> import nbsim
    >>> nbsim.doctor()
    Simulation: OK
    Pictures: OK
    Sliders: OK
    Films: OK
    Everything works.
    """
    run_smoke_tests(SMOKE_TESTS)


def run_smoke_tests(smoke_tests: dict[str, Callable[[], None]]) -> bool:
    """Run each of `smoke_tests` and print its result. Return whether all of them passed."""
    all_passed = True
    for name, run_test in smoke_tests.items():
        try:
            run_test()
        except Exception as error:  # a broken library can raise anything
            all_passed = False
            print(f"{name}: FAILED. {_format_failure(error)}", flush=True)
        else:
            print(f"{name}: OK", flush=True)
    print("Everything works." if all_passed else "Fix that, restart Jupyter, and try again.")
    return all_passed


def format_pip_command(arguments: str) -> str:
    """Return the shell command that runs `pip install arguments` in this interpreter."""
    return format_python_command(f"pip install {arguments}")


def _format_failure(error: Exception) -> str:
    if isinstance(error, NbsimError):
        return str(error)
    return (
        f"{type(error).__name__}: {error}\n"
        "  A library is missing or damaged. In a terminal, in the project's directory, run:\n"
        f"    {format_pip_command('--force-reinstall -r requirements.txt')}"
    )


def _simulate_orbit(speed: float = 1) -> nbsim.Run:
    """Simulate a planet at distance 1, where `speed=1` gives a circular orbit."""
    star = nbsim.Body("Star", mass=1, fixed=True)
    planet = nbsim.Body("Planet", mass=1e-3, position=(1, 0), velocity=(0, speed))
    return nbsim.simulate([star, planet], duration=7, G=1)


def _save_temporary_file(picture_or_film: Any, file_name: str) -> None:
    from IPython.utils.capture import capture_output

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        capture_output(stdout=False, stderr=False),  # a notebook would show a download link
    ):
        picture_or_film.save(Path(directory, file_name))


def check_simulation() -> None:
    if not abs(_simulate_orbit().distance("Planet", "Star") - 1).max() < 1e-9:
        raise ArithmeticError("the radius of a circular orbit changed by more than 1e-9")


def check_picture() -> None:
    _save_temporary_file(nbsim.draw(nbsim.Body("Star", mass=1)), "picture.png")


def check_sliders() -> None:
    with closing(nbsim.sliders(_simulate_orbit, speed=(0.5, 1.2))) as widget:
        if error_message := widget.get_error(render=True):  # a widget shows errors, never raises
            raise RuntimeError(error_message)


def check_film() -> None:
    _save_temporary_file(nbsim.animate(_simulate_orbit(), seconds=0.2), "film.mp4")


SMOKE_TESTS = {
    "Simulation": check_simulation,
    "Pictures": check_picture,
    "Sliders": check_sliders,
    "Films": check_film,
}
