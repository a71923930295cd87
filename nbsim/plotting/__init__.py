"""Pictures and films of runs, drawn with matplotlib.

Data flows one way: `Run` -> `SceneData` -> `Scene` -> `Picture`, `Film` or a widget. A scene has
one `Panel` per run, which sets the draw order of the modules in `layers`.
"""

from nbsim.plotting.animation import Film, animate
from nbsim.plotting.picture import Picture, draw

__all__ = ["Film", "Picture", "animate", "draw"]
