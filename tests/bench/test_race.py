"""Races between rivals whose times are scripted, so that nothing here depends on a clock."""

import math
from collections import Counter
from itertools import chain, repeat

from bench.race import WRONG, Entrant, Pace, run_final, run_heats
from bench.session import Session
from bench.worker import CallError

PACE = Pace(turn_seconds=0, warm_below=0, min_rounds=5, max_rounds=5, seconds=0)


class Scripted:
    """Gives each call's samples in order, and then repeats the last."""

    def __init__(self, **samples):
        self.samples = {call: chain(each, repeat(each[-1])) for call, each in samples.items()}
        self.turns = Counter()

    def ask(self, method, _staged, call, *_pace):
        self.turns[call] += 1
        if (seconds := next(self.samples[call])) is None:
            raise CallError("crashed")
        return (seconds, call != "wrong") if method is Session.try_out else seconds

    def entrants(self):
        entrants = [Entrant(self, None, call) for call in self.samples]
        for entrant in entrants:
            entrant.try_out(PACE)
        return entrants


def test_a_hopeless_rival_gets_one_try():
    worker = Scripted(quick=[1.0], close=[1.01], hopeless=[9.0])
    assert run_heats(worker.entrants(), PACE).call == "quick"
    assert worker.turns == {"quick": 5, "close": 5, "hopeless": 1}


def test_one_slow_sample_does_not_lose_the_heats():
    worker = Scripted(unlucky=[3.0, 0.9], steady=[1.0])
    assert run_heats(worker.entrants(), PACE).call == "unlucky"


def test_a_winner_is_reported_by_fresh_samples():
    winner = run_heats(Scripted(lucky=[0.5, 1.2], steady=[1.0]).entrants(), PACE)
    assert winner.seconds == 0.5
    run_final([winner, None, winner], PACE)
    assert winner.final == [1.2] * 5
    assert winner.seconds == 1.2


def test_a_wrong_or_crashing_rival_never_wins():
    wrong, crashing, sound = Scripted(wrong=[0.1], crashing=[0.9, None], sound=[1.0]).entrants()
    assert run_heats([wrong, crashing, sound], PACE) is sound
    assert wrong.record() == {"failure": WRONG}
    assert crashing.seconds == math.inf
    assert run_heats([wrong, crashing], PACE) is None
