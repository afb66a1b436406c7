"""Looks at many postures, and at all that lie on straight lines between them.

No point of a link moves faster than its levers allow. So each gap holds for a known stretch of the
way, and the rest is divided and looked at again (Schwarzer et al., 2005). Nothing can be missed,
however thin it is.
"""

import math

from panda_core.collision.kernels.layout import Space
from panda_core.kernels import Array
from panda_core.kernels.addresses import call
from panda_core.kernels.formula import WIDTH
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import steps, where, write

_MOST_PARTS = 3  # Into which each side of a stretch is divided at once.
MOST_STRETCHES = 4096  # That can wait. Each division adds at most 48, and at least halves them.


@entry_point
def look_at_rows(space: Space, rows: Array, swings: Array, spares: Array) -> None:
    """Write the spare share of each of `rows`, (n, joints). `swings` is like it, or empty."""
    query, links = space.query[0], space.links
    write(query.rank, math.nan)
    for first in range(0, len(rows), WIDTH):
        count = min(len(rows) - first, WIDTH)
        write(query.wanted, where(steps(0.0, 1.0) < count, math.inf, -math.inf))
        for joint in range(len(links) - 1):
            link = links[joint + 1]
            for each in range(WIDTH):
                row = first + min(each, count - 1)
                link.position[each] = rows[row, joint]
                link.swing[each] = swings[row, joint] if len(swings) else 0.0
        call(query.look, (space,))
        for each in range(count):
            spares[first + each] = query.spare[each]


@entry_point
def sweep(space: Space, corners: Array) -> float:
    """Where the lines through `corners`, (n, joints), are blocked, in rows, or infinity.

    Unless it is a proof, it only looks at the end of each piece of a line.
    """
    query, links, stretches = space.query[0], space.links, space.stretches
    line, piece, pieces, waiting, blocked_at = -1, 0, 0, 0, math.inf
    joints, last_line = len(links) - 1, len(corners) - 2
    while True:
        count = 0
        write(query.wanted, -math.inf)
        while count < WIDTH:
            taken = stretches[count]  # The first ones are those of this look.
            if waiting:
                waiting -= 1
                taken.middle = stretches[WIDTH + waiting].middle
                taken.half = stretches[WIDTH + waiting].half
            elif piece < pieces:
                # Each look is spread over the whole line, so that a failure shows soon.
                place = piece % WIDTH * ((pieces + WIDTH - 1) // WIDTH) + piece // WIDTH
                taken.half = 0.5 * query.piece * query.is_proof
                taken.middle, piece = line + (place + 1) * query.piece - taken.half, piece + 1
            elif line < last_line and blocked_at == math.inf:
                line, piece, metres = line + 1, 0, 0.0
                for joint in range(joints):
                    turn = corners[line + 1, joint] - corners[line, joint]
                    metres += abs(turn) * links[joint + 1].lever
                pieces = int(metres / query.spacing) + 1
                if pieces > WIDTH or last_line == 0:
                    pieces += -pieces % WIDTH
                query.piece = 1 / pieces
                continue
            else:
                break
            if taken.middle >= blocked_at:
                continue
            row = min(int(taken.middle), last_line)
            for joint in range(joints):
                link, turn = links[joint + 1], corners[row + 1, joint] - corners[row, joint]
                link.position[count] = corners[row, joint] + (taken.middle - row) * turn
                link.swing[count] = taken.half * abs(turn)
            query.rank[count] = (taken.middle - stretches[0].middle) * query.finds_earliest
            query.wanted[count], count = math.inf, count + 1
        if not count:
            return blocked_at
        if call(query.look, (space,)) >= 1:
            continue
        for each in range(count - 1, -1, -1):
            middle, half, spare = stretches[each].middle, stretches[each].half, query.spare[each]
            if spare < 0:
                blocked_at = min(blocked_at, middle)
            elif spare < 1:
                parts = int(min((1 - spare) / (2 * spare) + 1, _MOST_PARTS))
                part = half * (1 - spare) / (2 * parts)
                for number in range(2 * parts):
                    way = half - part * (number // 2 * 2 + 1)
                    stretches[WIDTH + waiting].middle = middle + way * (1 - number % 2 * 2)
                    stretches[WIDTH + waiting].half, waiting = part, waiting + 1
        if blocked_at < math.inf and not query.finds_earliest:
            return blocked_at
