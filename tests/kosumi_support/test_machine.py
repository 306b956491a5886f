"""A large import leaves the garbage collector as a user's program had set it."""

import gc
import weakref

import pytest

from kosumi_support import machine


class Cycle:
    def __init__(self):
        self.itself = self


def test_what_is_made_meanwhile_can_still_be_collected():
    with machine.making_lasting_objects():
        assert not gc.isenabled()
        garbage = weakref.ref(Cycle())
    assert gc.isenabled()
    gc.collect()
    assert garbage() is None


def test_a_collector_that_was_off_and_frozen_stays_so_after_a_failure():
    gc.disable()
    gc.freeze()
    try:
        with pytest.raises(ImportError), machine.making_lasting_objects():
            raise ImportError
        assert not gc.isenabled()
        assert gc.get_freeze_count()
    finally:
        gc.unfreeze()
        gc.enable()
