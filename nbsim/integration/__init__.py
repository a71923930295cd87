"""Numerical integration: a `SimulationConfig` in, a `Trajectory` out.

`driver` runs the compiled `kernels` in short chunks, and handles burns and collisions in between.
Array shapes are written with T for times, N for bodies and D for dimensions.
"""
