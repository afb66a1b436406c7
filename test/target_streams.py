"""Sends a client's targets on a schedule, for tests in this process and on the mock."""

import numpy as np

from panda_core.spatial import rotation_from_vector, rotation_vector


def moved(pose, way):
    """`way` is a shift and a turn, (6,)."""
    result = pose.copy()
    result[:3, 3] += way[:3]
    result[:3, :3] = rotation_from_vector(way[3:]) @ pose[:3, :3]
    return result


def way_between(start, end):
    return np.r_[(end - start)[:3, 3], rotation_vector(end[:3, :3] @ start[:3, :3].T)]


def steady(rate, seconds):
    """Rows of the time at which a target is made, and that at which it arrives."""
    return np.repeat(np.arange(0, seconds + 1e-9, 1 / rate)[:, None], 2, axis=1)


def unsteady(rate, seconds, random):
    """With up to 20 ms of jitter, and with bursts, drops and repeats. The last one arrives."""
    rows = steady(rate, seconds)
    rows[:, 1] += random.uniform(0, 0.02, len(rows))
    fates = random.choice(["usual", "held", "dropped", "twice"], len(rows), p=[0.85, *[0.05] * 3])
    fates[-1] = "usual"
    held = np.flatnonzero(fates == "held")
    rows[held, 1] = rows[held + 1, 1]
    rows[:, 1] = np.maximum.accumulate(rows[:, 1])
    return np.repeat(rows, 1 - (fates == "dropped") + (fates == "twice"), axis=0)


def play(arm, schedule, send, look, then=0.6, period=0.002):
    """Call `send` with each target's time. It gives times, the newest's, and what `look` saw."""
    waiting, newest, rows = list(schedule), 0.0, []
    for time in np.arange(0, schedule[-1, 1] + then, period):
        while waiting and waiting[0][1] <= time + 1e-9:
            send(newest := waiting.pop(0)[0])
        arm.wait(period)
        rows.append((time + period, newest, look()))
    return [np.array(column) for column in zip(*rows, strict=True)]


def wandering(random, size, amplitude):
    """A smooth path from zero, as a hand makes it. Each axis is slower than `amplitude` × 3/s."""
    rates, shares = random.uniform(1, 3, (2, size)), random.uniform(-0.5, 0.5, (2, size))
    return lambda time: amplitude * (shares * np.sin(rates * time)).sum(axis=0)
