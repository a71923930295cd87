"""JupyterHub for one class on one Linux server. school-server.md says how to use it."""

from nbsim.classroom.hub import configure

c = get_config()  # noqa: F821
configure(c)

# Override any of JupyterHub's settings below.
