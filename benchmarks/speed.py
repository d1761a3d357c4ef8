"""Time each job beside its peers: whole processes, in turn, after checking that they agree.

    python benchmarks/speed.py [--runs 3] [word from a job's name ...]

Needs a system with wait4, such as Linux or macOS.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

JOBS_FOLDER = Path(__file__).parent / "jobs"
FORMULA = "y = exp(exp(x) + exp(x)^2) + sin(exp(x) + exp(x)^2)"
Command = tuple[str, ...]


def call(function: str, then: str = "") -> Command:
    module, name = function.split(".")
    return sys.executable, "-c", f"import {module} as job; result = job.{name}(){then}"


def command(*arguments: str) -> Command:
    return str(Path(sys.executable).with_name("chalkgrad")), *arguments


@dataclass(frozen=True)
class Job:
    name: str
    ours: str | Command  # A function in jobs/, or a command.
    peers: dict[str, list[str | Command]]  # A peer's time is the sum over its list.
    tolerance: float | None = None  # Relative. None where the peer does other work.


def jobs(scratch: str) -> list[Job]:
    torch, loop = "training.torch_loop", "double_descent.numpy_loop"
    return [
        Job(
            "Training, 3(d)",
            "training.chalkgrad",
            {"torch loop": [torch], "JAX jit + scan": ["training.jax_scan"]},
            0.03,
        ),
        Job("Double descent", "double_descent.chalkgrad", {"NumPy loop": [loop]}, 0.001),
        Job(
            "Reverse steps, 2,000 lines",
            "derivatives.chalkgrad_steps",
            {"SymPy diff + latex": ["derivatives.sympy_steps"]},
            1e-12,
        ),
        Job(
            "Gradient, 10 lines",
            "derivatives.chalkgrad_gradient",
            {"SymPy diff + lambdify": ["derivatives.sympy_gradient"]},
            1e-9,
        ),
        Job(
            "Cold `derive`",
            command("derive", FORMULA),
            {"import sympy": [(sys.executable, "-c", "import sympy")]},
        ),
        Job(
            "`solve` as HTML",
            command("solve", "--format", "html", "-o", scratch),
            {"two torch loops + NumPy loop": ["training.torch_loop_mse", torch, loop]},
        ),
    ]


def run(contender: str | Command, then: str = "") -> tuple[float, float, bytes]:
    """Seconds, peak megabytes and output. A failed check in our own commands stops the run."""
    arguments = call(contender, then) if isinstance(contender, str) else contender
    start = time.perf_counter()
    with subprocess.Popen(
        arguments, cwd=JOBS_FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{contender} failed:\n{output.decode()}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output


def check_agreement(job: Job) -> None:
    def digest(contender: str) -> list[float]:
        return json.loads(run(contender, "; print(job.digest(result))")[2].splitlines()[-1])

    ours = digest(job.ours)
    for name, (peer,) in job.peers.items():
        for a, b in zip(ours, digest(peer), strict=True):
            if not math.isclose(a, b, rel_tol=job.tolerance):
                sys.exit(f"{job.name}: chalkgrad gives {a}, but {name} gives {b}.")


def rows(job: Job, runs: int) -> list[str]:
    contenders = [job.ours, *(part for parts in job.peers.values() for part in parts)]
    times, memory = {contender: [] for contender in contenders}, dict.fromkeys(contenders, 0.0)
    for contender in contenders * runs:
        taken, peak, _ = run(contender)
        times[contender].append(taken)
        memory[contender] = max(memory[contender], peak)
    seconds = {contender: statistics.median(taken) for contender, taken in times.items()}
    lines = []
    for name, parts in job.peers.items():
        theirs = sum(seconds[part] for part in parts)
        lines.append(
            f"| {job.name} | {seconds[job.ours]:.2f} s, {memory[job.ours]:.0f} MB | {name} "
            f"| {theirs:.2f} s, {max(memory[part] for part in parts):.0f} MB "
            f"| {theirs / seconds[job.ours]:.2f} |"
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Job | chalkgrad | Peer | Its time and memory | Peer's time ÷ ours |")
    print("|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for job in jobs(scratch):
            if any(word.lower() in job.name.lower() for word in options.words):
                if job.tolerance is not None:
                    check_agreement(job)
                print("\n".join(rows(job, options.runs)), flush=True)


if __name__ == "__main__":
    main()
