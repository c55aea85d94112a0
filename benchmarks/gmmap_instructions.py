"""Holds the instructions that GMMap declares against valgrind's count of its kernels with recording off.

    python benchmarks/gmmap_instructions.py [TUM_FOLDER]

Callgrind writes out its count whenever the process asks for its parent's id, which this script does around
each phase. Python's way into the kernel is counted too: some tens of thousands of instructions a call.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from archsim.algorithms.mapping.gmmap.mapper import GaussianMap
from archsim.algorithms.mapping.sequence import SequenceParameters, open_sequence
from archsim.base.instructions import INSTRUCTION_CLASSES
from archsim.trace.probe import probe
from archsim.trace.recorder import Recorder

FRAMES, QUERIES = 4, 2000
PHASES = "spgf", "free_space", "fusion", "query"
COUNTED = "--counted"


def steps(gmmap, frame):
    points = frame.points()
    points = np.random.default_rng(0).uniform(points.min(0), points.max(0), (QUERIES, 3))
    return (
        lambda log: gmmap.fit(log, frame.depth),
        gmmap.carve,
        lambda log: gmmap.fuse(log, frame.pose),
        lambda log: gmmap.regress(points, log),
    )


def run_marked(frames):
    for step in steps(GaussianMap(frames[0].camera), frames[0]):  # Loads the kernels.
        step(None)
    gmmap = GaussianMap(frames[0].camera)
    for frame in frames:
        for step in steps(gmmap, frame):
            os.getppid()
            step(None)
            os.getppid()


def counted(arguments):
    # valgrind has no AVX-512.
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, COUNTED, *arguments]
    subprocess.run(command, env=environment, check=True)  # Compiles, at full speed.
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        tool = ["valgrind", "-q", "--tool=callgrind", "--dump-before=getppid", "--smc-check=all-non-file"]
        subprocess.run([*tool, f"--callgrind-out-file={folder}/part", *command], env=environment, check=True)
        parts = sorted(Path(folder).glob("part.*"), key=lambda path: int(path.suffix[1:]))
        if len(parts) != 2 * FRAMES * len(PHASES):
            sys.exit(f"callgrind wrote {len(parts)} counts, not two for each phase of {FRAMES} frames")
        for index, part in enumerate(parts[1::2]):
            totals[PHASES[index % len(PHASES)]] += int(
                re.search(r"^totals: (\d+)", part.read_text(), re.M)[1]
            )
    return totals


def declared(frames):
    gmmap, instructions, accesses = GaussianMap(frames[0].camera), Counter(), Counter()
    for frame in frames:
        for phase, step in zip(PHASES, steps(gmmap, frame), strict=True):
            recorder = Recorder()
            with probe(recorder) as log:
                step(log)
            for chunk in recorder.finish().chunks(0):
                instructions[phase] += sum(int(chunk["compute"][name].sum()) for name in INSTRUCTION_CLASSES)
                accesses[phase] += int(chunk["compute"]["accesses"].sum())
    return instructions, accesses


def main():
    arguments = [argument for argument in sys.argv[1:] if argument != COUNTED]
    frames = list(open_sequence(SequenceParameters(sequence=next(iter(arguments), None), frames=FRAMES)))
    if COUNTED in sys.argv:
        return run_marked(frames)
    outside = counted(arguments)
    columns = (*declared(frames), outside)
    print(f"{'a frame':12}{'declared':>12}{'accesses':>12}{'valgrind':>12}{'ratio':>8}")
    rows = {phase: [column[phase] for column in columns] for phase in PHASES}
    for name, row in (rows | {"all": [column.total() for column in columns]}).items():
        print(f"{name:12}{''.join(f'{figure // FRAMES:12,}' for figure in row)}{row[0] / row[2]:8.2f}")


if __name__ == "__main__":
    main()
