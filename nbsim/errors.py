"""The exception that nbsim raises."""


class NbsimError(ValueError):
    """Invalid input, or an operation that cannot be completed.

    It is a `ValueError` whose message says what to type instead. A notebook shows the message
    alone, with no traceback.

    Parameters
    ----------
    problem : str
        What is wrong.
    hint : str, optional
        How to fix the code, appended to the message. It is a separate argument so that the lab,
        where nobody types code, can substitute its own.

    Examples
    --------
    >>> from nbsim import Body, NbsimError
    >>> try:
    ...     Body("Earth", mass=-5)
    ... except NbsimError as error:
    ...     print(error)
    The mass of Earth is -5. Use 0 or more.
    """

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(f"{problem} {hint}" if hint else problem)
        self.problem, self.hint = problem, hint

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: show one line instead of a page of nbsim's stack frames.
        return [f"\x1b[1;31mNbsimError\x1b[0m: {self}"]
