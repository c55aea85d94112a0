"""Compares the instructions that `octomap` declares with callgrind's count of the real OctoMap library.

    python benchmarks/octomap_instructions.py [TUM_FOLDER]

Needs g++, valgrind and the library (Debian: liboctomap-dev). Without a folder it maps the rendered room.
The library is given point clouds, so the phase `project` is not compared.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from archsim.algorithms.mapping.octomap.workload import Parameters, record
from archsim.algorithms.mapping.sequence import open_sequence
from archsim.base.instructions import INSTRUCTION_CLASSES
from archsim.base.progress import silent
from archsim.trace.operations import Op
from archsim.trace.trace import Trace

FRAMES = 3
CASES = [(1, 0.1), (4, 0.1), (4, 0.05)]  # stride, resolution

DRIVER = r"""
#include <cstdio>
#include <cstdlib>
#include <octomap/OcTree.h>
using namespace octomap;
struct Sets { KeySet free, occupied; };

// The two halves of insertPointCloud.
extern "C" __attribute__((noipa)) Sets* cast_rays(OcTree& tree, const Pointcloud& cloud, point3d sensor) {
  Sets* sets = new Sets;
  tree.computeUpdate(cloud, sensor, sets->free, sets->occupied, -1);
  return sets;
}
extern "C" __attribute__((noipa)) void update_tree(OcTree& tree, Sets* sets) {
  for (const OcTreeKey& key : sets->free) tree.updateNode(key, false);
  for (const OcTreeKey& key : sets->occupied) tree.updateNode(key, true);
  delete sets;
}

// Each file is a scan: float32 triples, of which the first is the sensor.
int main(int count, char** arguments) {
  OcTree tree(atof(arguments[1]));
  for (int scan = 2; scan < count; scan++) {
    FILE* file = fopen(arguments[scan], "rb");
    Pointcloud cloud;
    point3d sensor, point;
    if (!file || fread(&sensor, 12, 1, file) != 1) return 1;
    while (fread(&point, 12, 1, file) == 1) cloud.push_back(point);
    fclose(file);
    update_tree(tree, cast_rays(tree, cloud, sensor));
  }
  printf("%zu\n", tree.size());
}
"""


def declared(trace: Trace) -> Counter[str]:
    """Instructions by phase, and the accesses."""
    totals: Counter[str] = Counter()
    for chunk in trace.chunks(0):
        phases = chunk["ops"]["phase"][chunk["ops"]["kind"] == Op.COMPUTE]
        instructions = sum(chunk["compute"][name] for name in INSTRUCTION_CLASSES)
        for index, phase in enumerate(trace.manifest.phases):
            totals[phase] += int(np.sum(instructions, where=phases == index))
        totals["accesses"] += len(chunk["accesses"]["address"])
    return totals


def counted(folder: Path, phase: str, arguments: list[str]) -> tuple[int, int]:
    """The library's instructions in one phase, and its nodes at the end."""
    callgrind = ["valgrind", "--tool=callgrind", f"--toggle-collect={phase}", "--callgrind-out-file=counts"]
    done = subprocess.run(
        [*callgrind, "./driver", *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return int(re.findall(r"Collected : (\d+)", done.stderr)[0]), int(done.stdout)


def compare(folder: Path, parameters: Parameters) -> None:
    arguments = [str(parameters.resolution)]
    for index, frame in enumerate(open_sequence(parameters)):
        np.vstack([frame.pose[:3, 3], frame.points()]).astype(np.float32).tofile(folder / f"{index}.scan")
        arguments.append(f"{index}.scan")
    trace = record(parameters, silent)
    ours = declared(trace)
    print(f"stride {parameters.stride}, {parameters.resolution} m; millions a frame")
    for phase in ("cast_rays", "update_tree"):
        theirs, nodes = counted(folder, phase, arguments)
        print(
            f"  {phase:12} declared {ours[phase] / FRAMES / 1e6:6.1f}  library {theirs / FRAMES / 1e6:6.1f}"
            f"  ratio {ours[phase] / theirs:.2f}"
        )
    print(f"  {'project':12} declared {ours['project'] / FRAMES / 1e6:6.1f}")
    size = len(trace.to_bytes()) / ours["accesses"]
    print(f"  {'accesses':12} recorded {ours['accesses'] / FRAMES / 1e6:6.1f}  at {size:.2f} B each on disk")
    print(f"  nodes: {trace.manifest.quality['nodes']:.0f}, and {nodes} in the library", flush=True)


def main() -> None:
    sequence = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "driver.cpp").write_text(DRIVER)
        command = ["g++", "-O2", "-DNDEBUG", "driver.cpp", "-o", "driver", "-loctomap", "-loctomath"]
        subprocess.run(command, cwd=folder, check=True)
        for stride, resolution in CASES:
            compare(
                folder, Parameters(sequence=sequence, frames=FRAMES, stride=stride, resolution=resolution)
            )


if __name__ == "__main__":
    main()
