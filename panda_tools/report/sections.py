"""The report's sections. Each shows what the run has, or says what it lacks."""

from collections.abc import Callable, Iterable

import numpy as np

from panda_core.dynamics import EQUATION_TERMS
from panda_core.render.html_report import Page, add_legend, panels, trace
from panda_tools.report.bag import COMMANDS, DESIRED, TERMS
from panda_tools.report.payload import Estimate, estimate_payloads
from panda_tools.report.run import Run, Signal

_JOINTS = [f"joint {number}" for number in range(1, 8)]
_NO_STATES = "The bag has no joint states."
_MOST_OF_A_HAND = 0.4  # Kg.


def _by_joint(page: Page, *rows: tuple[str, Iterable[float], str]) -> None:
    page.table(
        ["", *_JOINTS], ([name, *(f"{v:{form}}" for v in values)] for name, values, form in rows)
    )


def _plot_together(page: Page, signals: dict[str, Signal]) -> None:
    """A panel for each signal, with a line for each joint."""
    figure, plots = panels(list(signals))
    for axes, signal in zip(plots, signals.values(), strict=True):
        for label, values in zip(_JOINTS, signal.values.T, strict=False):
            trace(axes, signal.time, values, label=label)
    add_legend(figure)
    page.plot(figure, "; ".join(signals))


def _plot_apart(page: Page, signals: dict[str, Signal]) -> None:
    """A panel for each joint, with a line for each signal."""
    figure, plots = panels([f"{joint}, N·m" for joint in _JOINTS], columns=2)
    for joint, axes in enumerate(plots):
        for label, signal in signals.items():
            dashes = "--" if label == "applied" and "commanded" in signals else "-"
            trace(axes, signal.time, signal.values[:, joint], label=label, linestyle=dashes)
    add_legend(figure)
    page.plot(figure, f"Each joint's torque: {', '.join(signals)}")


def joints(page: Page, run: Run) -> None:
    if not run.position:
        return page.note(_NO_STATES)
    speeds = {"velocity, rad/s": run.velocity} if run.velocity else {}
    return _plot_together(page, {"position, rad": run.position, **speeds})


def torques(page: Page, run: Run) -> None:
    signals = {"commanded": run.command, "applied": run.effort}
    if not run.command:
        page.note(f"The bag has no {COMMANDS}, so only the applied torque can be shown.")
    if not run.effort:
        page.note("The bag's joint states have no efforts, so the applied torque is unknown.")
    if present := {name: signal for name, signal in signals.items() if signal}:
        page.text(
            "Applied is the simulator's torque after clamping, or what a real arm's sensors feel. "
            "It includes gravity, which commands do not under gravity_compensation."
        )
        _plot_apart(page, present)


def saturation(page: Page, run: Run) -> None:
    limit = run.arm.robot.torque
    rows = [("Limit, N·m", limit, ".0f")]
    for name, signal in ("commanded", run.command), ("applied", run.effort):
        if signal:
            size = np.abs(signal.values[:, :7])
            rows.append((f"Largest {name}, N·m", size.max(axis=0), ".1f"))
            rows.append((f"Share of {name} at or past it", (size >= 0.9999 * limit).mean(0), ".2%"))
    _by_joint(page, *rows) if len(rows) > 1 else page.note("The bag has no torques.")


def tracking(page: Page, run: Run) -> None:
    if not run.position or not run.desired:
        return page.note(f"Tracking error needs joint states and {DESIRED}; the bag lacks one.")
    inside = (run.desired.time >= run.position.time[0]) & (
        run.desired.time <= run.position.time[-1]
    )
    if not len(time := run.desired.time[inside]):
        return page.note(f"{DESIRED} and the joint states cover different times.")
    error = 1000 * (run.desired.values[inside, :7] - run.position.at(time))
    rms = np.sqrt(np.mean(error**2, axis=0))
    _by_joint(page, ("Largest, mrad", np.abs(error).max(axis=0), ".3f"), ("RMS, mrad", rms, ".3f"))
    return _plot_together(page, {"desired less actual, mrad": Signal(time, error)})


def limits(page: Page, run: Run) -> None:
    if not run.position:
        return page.note(_NO_STATES)
    q, robot = run.position.values[:, :7], run.arm.robot
    room = np.minimum(q - robot.lower, robot.upper - q)
    rows = [("Least room, rad", room.min(axis=0), ".3f")]
    signals = {"room to the nearer limit, rad": Signal(run.position.time, room)}
    if run.velocity:
        dq = run.velocity.values[:, :7]
        share = np.abs(dq) / robot.speed_limit(run.position.at(run.velocity.time), dq)
        rows.append(("Largest share of the velocity limit", share.max(axis=0), ".0%"))
        signals["share of the velocity limit"] = Signal(run.velocity.time, share)
    _by_joint(page, *rows)
    return _plot_together(page, signals)


def timing(page: Page, run: Run) -> None:
    series = {f"{topic}, as recorded": times for topic, times in run.arrivals.items()}
    if run.position:
        series["joint states, by their stamps"] = run.position.time
    series = {name: times for name, times in series.items() if len(times) > 1}
    rows = []
    figure, (axes,) = panels(["time between messages, ms"])
    for name, times in series.items():
        gaps = np.diff(times) * 1000
        figures = median, *_ = np.percentile(gaps, [50, 99, 100])
        rows.append(
            [name, len(times), *(f"{v:.3f}" for v in figures), int((gaps > 2.5 * median).sum())]
        )
        trace(axes, times[1:] - times[0], gaps, label=name)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    page.table(["", "Messages", "Median, ms", "99%, ms", "Longest, ms", "Over 2.5 medians"], rows)
    add_legend(figure)
    page.plot(figure, "Time between messages")


def equation(page: Page, run: Run) -> None:
    terms = run.terms or {}
    if missing := [
        topic for term, topic in zip(EQUATION_TERMS, TERMS, strict=True) if term not in terms
    ]:
        page.note(f"The bag lacks {', '.join(missing)}. Only the simulator publishes them.")
    if not terms:
        return
    page.text("inertial + bias = actuator + passive + applied + constraint")
    _plot_apart(page, terms)
    if missing:
        return
    shared = terms["inertial"].time
    for signal in terms.values():
        shared = np.intersect1d(shared, signal.time, assume_unique=True)
    signs = 1, 1, -1, -1, -1, -1
    imbalance = sum(
        sign * signal.at(shared) for sign, signal in zip(signs, terms.values(), strict=True)
    )
    if len(shared):
        page.text(f"The two sides differ by at most {np.abs(imbalance).max():.1e} N·m.")


def describe(estimate: Estimate, has_hand: bool = True) -> str:
    start = f"{estimate.stretch}: "
    if not estimate.knows_mass:
        return start + (
            f"the motion was too poor to tell the mass (± {estimate.mass_doubt:.2g} kg). "
            "Record some seconds in which the arm reaches out and back, and the wrist turns."
        )
    mass = f"{estimate.mass:.3f} ± {estimate.mass_doubt:.3f} kg"
    if abs(estimate.mass) <= estimate.mass_doubt:
        return start + f"{mass}, which is no measurable load."
    if has_hand and estimate.mass < -_MOST_OF_A_HAND:
        return start + (
            f"the arm is {-estimate.mass:.3f} ± {estimate.mass_doubt:.3f} kg lighter than its "
            "model, so the hand is missing. Give --tool none, or the MJCF of its tool."
        )
    if estimate.mass < 0:
        return start + f"{mass}, so the arm and its tool are lighter than their model."
    if not estimate.knows_center:
        return (
            start + f"{mass}. The motion was too poor, or the load too light, to tell its centre."
        )
    parts = zip("xyz", 1000 * estimate.center, 1000 * estimate.center_doubt, strict=True)
    center = ", ".join(f"{axis} = {value:.1f} ± {doubt:.1f}" for axis, value, doubt in parts)
    return start + f"{mass}, at {center} mm in the flange's frame."


def payload(page: Page, run: Run) -> None:
    if not run.position or not run.effort:
        return page.note("The payload needs joint states with efforts.")
    estimates = estimate_payloads(run.arm, run.position, run.velocity, run.effort)
    if not estimates:
        page.note("The motion was too poor to tell: it needs a second or more under torque.")
    for estimate in estimates:
        (page.text if estimate.knows_mass else page.note)(
            describe(estimate, bool(run.arm.arm.gripper))
        )
    return page.text(
        "Bounds are 95%. The load is what our model of the arm and its tool leaves unexplained, "
        "so on a real arm it includes that model's error: compare with a run without the load."
    )


SECTIONS: dict[str, Callable[[Page, Run], None]] = {
    "Joints": joints,
    "Commanded and applied torque": torques,
    "Saturation": saturation,
    "Tracking error": tracking,
    "Nearness to limits": limits,
    "Loop timing": timing,
    "The equation of motion": equation,
    "Payload": payload,
}
