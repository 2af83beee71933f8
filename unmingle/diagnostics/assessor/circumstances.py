"""What was known of the talkers before they were separated, as numbers for the networks."""

import numpy as np

from unmingle.diagnostics.assessor.spectral import Values
from unmingle.schema.metrics import MethodFacts
from unmingle.separation.talkers.found import CELL_SECONDS, Talkers


def circumstances(talkers: Talkers, method: MethodFacts, channels: int) -> Values:
    """(talkers, numbers): for the whole recording."""
    count, chances, in_turns = talkers.present, talkers.chances, method.start != "bins"
    doubts = np.array(
        [chances[count:].sum(), chances[count + 1 :].sum(), chances[: count - 1].sum()]
    )
    mistakes = np.pad(talkers.mistakes, [(0, count), (0, 0)])[:count] * in_turns
    shared = [
        in_turns,
        talkers.spoken,
        method.name == "refined",
        method.name in ("refined", "spatial"),
        count > channels,
        *np.log([count, min(channels, 8), min(CELL_SECONDS * len(talkers.sound), 60) / 10]),
        *doubts,
        *np.log10(doubts + 1e-3) / 2 + 1,
    ]
    own = np.log10(mistakes + 1e-3) / 2 + 1.5
    return np.hstack([np.tile(shared, (count, 1)), own], dtype=np.float32)


def seats(talkers: Talkers, method: MethodFacts) -> Values:
    """(talkers, 4, cells): the sound's shares from each one's main position, from their others,
    from the rest, and from none. A second person in a track shows in the second or the last."""
    found = np.zeros((talkers.present, 4, len(talkers.sound)), np.float32)
    if method.start != "bins":
        whose, total = np.array(talkers.talker_of_position), talkers.shares.sum(axis=0)
        for talker, out in enumerate(found):
            own = talkers.shares[whose == talker]
            out[:3] = own[:1].sum(axis=0), own[1:].sum(axis=0), total - own.sum(axis=0)
        found[:, 3] = np.maximum(talkers.sound - total, 0)
    return 2 * found
