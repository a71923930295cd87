"""The physics from class, in plain NumPy. Start with Newton's law, in newton.py.

- `vectors`: lengths, cross products, rotations and the centre of mass.
- `bodies`, `gravity` and `burns`: what a simulation is made of.
- `orbits`: Kepler's ellipses and hyperbolas.
- `collisions`: merging and elastic bouncing.

The code that steps these through time is in `nbsim.integration`.
"""
