"""Compile the default kernels ahead of their first use: `python -m trac_ik_py.warmup`."""

import time

from trac_ik_py.chain import Chain
from trac_ik_py.solver import TracIK
from trac_ik_py.tree import Joint, Tree


def warm_up(solve_type: str = "speed", paths: bool = True) -> None:
    """Compile, or load, all that one solve type, and paths, need. It serves every robot."""
    tree = Tree(("base", "tip"), (Joint("hinge", "continuous", "base", "tip", axis=(0, 0, 1)),))
    solver = TracIK(Chain(tree, "base", "tip"), solve_type=solve_type)
    pose = solver.fk([0.0])
    solver.solve(pose)
    if paths:
        solver.solve_path([pose], [0.0])


def main() -> None:
    """Warm up, and say how long it took."""
    print("Preparing the IK kernels (compiled once, then cached)...", flush=True)
    start = time.perf_counter()
    warm_up()
    print(f"The IK kernels are ready after {time.perf_counter() - start:.1f} s.")


if __name__ == "__main__":
    main()
