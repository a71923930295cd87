"""A reference integrator, independent of nbsim, that lessons 2 and 3 must both match."""

import numpy as np


def integrate_four_planets(days, launched=True):
    """Return the positions of a fixed Sun and four planets, by Euler-Cromer steps of one day."""
    masses = [1.98892e30, 3.285e23, 4.867e24, 5.972e24, 6.39e23]
    positions = [complex(position * 149_597_870_700) for position in (0, 0.387, 0.723, -1, -1.524)]
    velocities = [1j * speed * launched for speed in (0, 47_362, 35_020, 29_780, 24_077)]
    for _ in range(days):
        for i in range(1, 5):
            for j in {0, 1, 2, 3, 4} - {i}:
                displacement = positions[j] - positions[i]
                velocities[i] += (
                    6.67408e-11 * masses[j] * displacement / abs(displacement) ** 3 * 86_400
                )
        positions = [
            position + velocity * 86_400
            for position, velocity in zip(positions, velocities, strict=True)
        ]
    return np.array([(position.real, position.imag) for position in positions])
