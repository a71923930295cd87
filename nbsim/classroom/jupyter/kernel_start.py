# The kernel's PYTHONSTARTUP script. It runs in the student's namespace, so it must leave no name
# there, not even a docstring. It imports nbsim only when a cell may need a hint, or shows a
# graph. From then on, nbsim's own hook handles the hints.


def _initialize_nbsim_kernel() -> None:
    import contextlib
    import os
    import pathlib
    import re
    import sys

    def load_hints_on_demand(result) -> None:  # type: ignore[no-untyped-def]
        if "nbsim" in sys.modules or not result:
            return
        # 10^24 and 150,000 raise no error, but give the wrong value.
        if not result.success or re.search(r"\^|\d,\d", result.info.raw_cell):
            with contextlib.suppress(ImportError):  # the kernel may belong to another Python
                from nbsim.hints import show_hints

                show_hints(result)

    def add_alt_text(figure):  # type: ignore[no-untyped-def]
        with contextlib.suppress(Exception):  # the figure is then shown without it
            from nbsim.classroom.alt_text import format_figure_html

            return format_figure_html(figure)

    if "IPython" in sys.modules:
        shell = sys.modules["IPython"].get_ipython()
        shell.events.register("post_run_cell", load_hints_on_demand)
        # Not `Figure`, which IPython removes from every formatter when pyplot starts.
        html_formatter = shell.display_formatter.formatters["text/html"]
        html_formatter.for_type_by_name("matplotlib.figure", "FigureBase", add_alt_text)
    if (user_script := pathlib.Path(os.environ.get("NBSIM_OWN_STARTUP", ""))).is_file():
        exec(compile(user_script.read_bytes(), user_script, "exec"), globals())


_initialize_nbsim_kernel()
del _initialize_nbsim_kernel
