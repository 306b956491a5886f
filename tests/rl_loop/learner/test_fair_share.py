"""Actors make way for their own learner by resting, and so for nobody else's job."""

import os

import psutil

import main
from dual_net.loading.load import load_model
from selfplay.actors import launch, pool
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import RESUME, ActiveActors, Assignment, FinishedGame
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings
from tests.helpers import QUICK_LOOP


def test_actors_keep_their_priority_and_one_rests_while_the_learner_trains(tmp_path, monkeypatch):
    sent, priorities, broadcast = [], set(), pool.Pool.broadcast

    def watched(workers, message):
        sent.append(message)
        priorities.update(child.nice() for child in psutil.Process().children())
        broadcast(workers, message)

    monkeypatch.setattr(pool.Pool, "broadcast", watched)
    main.loop(tmp_path, steps=20, **QUICK_LOOP | {"workers": 2, "cores": 2})
    assert priorities == {os.nice(0)}
    assert ActiveActors(1) in sent


def test_a_resting_actor_plays_its_games_once_it_may(tiny):
    model = load_model(tiny.first)
    assignment = Assignment(Game(model.network.spec), PlaySettings(readouts=50), 0.0, 0)

    def until(count):
        ids = set()
        while len(ids) < count:
            ids |= {m.id for m in workers.receive(0.1) if isinstance(m, FinishedGame)}
        return ids

    with launch.start_local([MachineShare(2)] * 2, assignment, range(16)) as workers:
        workers.broadcast(model)
        workers.broadcast(ActiveActors(1))
        assert until(8) == set(map(assignment.game_id, range(0, 16, 2)))
        workers.broadcast(RESUME)
        assert until(8) == set(map(assignment.game_id, range(1, 16, 2)))
