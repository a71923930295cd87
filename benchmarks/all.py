"""Every benchmark but the classroom's, which needs root and a hub, each in a fresh Python."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = [
    "features",
    "physics",
    "crowds",
    "scaling",
    "user_functions",
    "user_force_sliders",
    "saving",
    "films",
    "hooks",
    "fields",
    "widgets",
    "pages",
    "lessons",
    "reporting",
    "marking",
]

if __name__ == "__main__":
    for name in BENCHMARKS:
        print(f"\n{name.upper()}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
