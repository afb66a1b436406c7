"""`trac-ik solve`: from the options to a report."""

import io
import math
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from panda_core.files import Outputs
from trac_ik_py.chain import Chain
from trac_ik_py.cli.report import Report, is_report, progress, say
from trac_ik_py.cli.table import LARGEST_RADIANS, PoseTable, Row, read_lines
from trac_ik_py.errors import InputError
from trac_ik_py.kernels.layout import Array
from trac_ik_py.result import Reason, Result
from trac_ik_py.solver import TracIK
from trac_ik_py.transforms import pose_from_rpy, pose_from_wxyz
from trac_ik_py.urdf import read_urdf

_BAD_ROW = "bad row"
_BAD_ROWS_SHOWN = 10
_BATCH_SECONDS = 1.0  # The most that a batch may take, so that progress and Ctrl-C stay lively.


def solve(options: Namespace) -> bool:
    """Solve and report every pose. Return whether all were solved."""
    tree = read_urdf(options.robot, dict(options.arg) if options.arg else None)
    chain = Chain(tree, options.base, options.tip)
    solver = TracIK(chain, options.timeout, options.epsilon, options.solve_type)
    return _solve_one(solver, options) if options.poses is None else _solve_table(solver, options)


def _solve_one(solver: TracIK, options: Namespace) -> bool:
    pose, oriented = _pose(options)
    oriented &= not options.position_only
    with _output(options) as file:
        result = solver.solve(pose, *_seed_and_bounds(solver, options, oriented))
        _add(Report(file, [], solver.joint_names), [], result, oriented)
    if not result.success:
        say(f"not solved: {result.reason}")
    return result.success


def _solve_table(solver: TracIK, options: Namespace) -> bool:
    source = "standard input" if options.poses == "-" else options.poses
    counts: Counter[str] = Counter()
    faults = []
    with _output(options) as file:
        try:
            lines = read_lines(options.poses, options.encoding)
            table = PoseTable(lines, options.columns, options.position_only)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        seed, bounds = _seed_and_bounds(solver, options, table.has_orientation)
        # A bad seed or bound is refused before anything is printed.
        solver.solve(solver.fk(solver.chain.mid_range()), seed, bounds, timeout=1e-6)

        report = Report(file, ["line", *table.extra_names], solver.joint_names)
        for row, result in progress(_results(solver, table, seed, bounds), len(table), "solving"):
            labels = [str(row.line), *row.extras]
            counts[_BAD_ROW if result is None else str(result.reason)] += 1
            if result is not None:
                _add(report, labels, result, table.has_orientation)
                continue
            report.add(labels, f"{_BAD_ROW}: {row.fault}")
            if counts[_BAD_ROW] <= _BAD_ROWS_SHOWN:
                faults.append(f"{source}: line {row.line}: {row.fault}")
    for line in *faults, _summary(counts, table):
        say(line)
    return counts[Reason.SOLVED.value] == len(table)


def _results(
    solver: TracIK, table: Iterable[Row], seed: Array, bounds: Array
) -> Iterator[tuple[Row, Result | None]]:
    rows = iter(table)
    size = min(max(int(_BATCH_SECONDS / solver.timeout), os.cpu_count() or 1), 4096)
    while batch := list(islice(rows, size)):
        poses = [row.pose for row in batch if row.pose is not None]
        results = iter(_solve_batch(solver, poses, seed, bounds))
        for row in batch:
            yield row, None if row.pose is None else next(results)


def _solve_batch(solver: TracIK, poses: list[Array], seed: Array, bounds: Array) -> list[Result]:
    if not poses:
        return []
    batch = solver.solve_batch(poses, seed, bounds)
    reasons = map(Reason, batch.reason.tolist())
    effort = batch.position_error.tolist(), batch.rotation_error.tolist(), batch.iterations.tolist()
    return list(map(Result, batch.success.tolist(), batch.q, reasons, *effort))


def _add(report: Report, labels: list[str], result: Result, oriented: bool) -> None:
    # The closest miss stays out, so that no script sends it to a robot.
    q = result.q.tolist() if result.success else None
    errors = result.position_error, result.rotation_error if oriented else None
    report.add(labels, str(result.reason), q, errors)


def _summary(counts: Counter[str], table: PoseTable) -> str:
    solved = Reason.SOLVED.value
    parts = [f"solved {counts[solved]} of {len(table)}"]
    if not table.has_orientation:
        parts[0] += " (position only)"
    parts += [f"{status}: {count}" for status, count in counts.items() if status != solved]
    if counts[Reason.BEYOND_REACH.value] > len(table) / 2 and not table.has_length_unit:
        parts.append("positions were read as metres (for millimetres, write x_mm, y_mm, z_mm)")
    return "; ".join(parts)


def _pose(options: Namespace) -> tuple[Array, bool]:
    """Return the pose on the command line, and whether it has an orientation."""
    if options.wxyz or options.xyzw:
        return pose_from_wxyz(options.xyz, options.wxyz or np.roll(options.xyzw, 1)), True
    angles = options.rpy or [math.radians(angle) for angle in options.rpy_deg or ()]
    if not all(map(math.isfinite, angles)):
        raise InputError("roll, pitch and yaw must be finite")
    if options.rpy and max(map(abs, angles)) > LARGEST_RADIANS:
        raise InputError("--rpy is in radians, up to a full turn; for degrees, use --rpy-deg")
    roll, pitch, yaw = angles or (0.0, 0.0, 0.0)
    return pose_from_rpy(options.xyz, (roll, pitch, yaw)), bool(angles)


def _seed_and_bounds(solver: TracIK, options: Namespace, oriented: bool) -> tuple[Array, Array]:
    seed = np.concatenate(options.seed) if options.seed else solver.chain.mid_range()
    if len(seed) != len(names := solver.joint_names):
        raise InputError(f"--seed needs {len(names)} numbers, for {', '.join(names)}")
    bounds = np.concatenate(options.bounds) if options.bounds else np.zeros(6)
    if len(bounds) != 6:
        raise InputError("--bounds needs 6 numbers: x, y, z (m), then a rotation vector (rad)")
    if not oriented:
        bounds[3:] = math.inf
    return seed, bounds


@contextmanager
def _output(options: Namespace) -> Iterator[TextIO]:
    """Standard output gets each row as it comes, and a file all of them at the end."""
    if options.output in (None, "-"):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        sys.stdout.flush()
        return
    path, rows = Path(options.output), io.BytesIO()
    inputs = options.robot, 0 if options.poses == "-" else options.poses
    outputs = Outputs({path: is_report}, options.force, inputs)
    with io.TextIOWrapper(rows, "utf-8", newline="") as file:
        yield file
        file.flush()
        outputs.write({path: rows.getvalue()})
