"""What the benchmarks share: interleaved timing, and printing the ratio."""

import os
import platform
import sys
import time
from pathlib import Path

os.environ["NBSIM_PROGRESS"] = "0"
sys.path.append(str(Path(__file__).parents[1] / "tests"))


def has_avx512():
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get("avx512f"))


def print_machine():
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    print(
        f"{names[0] if names else platform.processor()} ({get_host_cpu_name()}, "
        f"{'with' if has_avx512() else 'no'} AVX-512), {os.cpu_count()} cores, "
        f"Python {platform.python_version()}"
    )


def measure_seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure_best_times(repeats, *jobs):
    """Return each job's minimum time. Runs are interleaved, so that load affects all alike."""
    rounds = [[measure_seconds(job) for job in jobs] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def print_comparison(title, nbsim_seconds, baseline_seconds):
    """Print one row: both times, given in seconds, and their ratio."""
    times = f"{nbsim_seconds * 1e3:>10.2f} ms against {baseline_seconds * 1e3:>10.2f} ms"
    print(f"{title:<52}{times} {baseline_seconds / nbsim_seconds:>6.2f}x", flush=True)
