"""Tools for teachers and lesson authors, behind the `nbsim` command. Lessons import none of it."""
