import pytest

from paracap.models import UpDown
from paracap.models.contract import PROMISES, check_contract
from tests import tiny


@pytest.mark.parametrize("promise", PROMISES, ids=lambda promise: promise.__name__)
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_every_architecture_keeps_every_promise(name, promise):
    promise(tiny.model(name), tiny.regions(), tiny.paragraphs())


def test_time_normalization_as_printed_breaks_the_contract():
    with pytest.raises(AssertionError, match="same first sentence"):
        check_contract(tiny.model(time_norm="printed"), tiny.regions(), tiny.paragraphs())


def test_a_step_that_forgets_its_state_breaks_the_contract():
    class Forgetful(UpDown):
        def step(self, memory, state, previous):
            return super().step(memory, state, previous)._replace(state=state)

    with pytest.raises(AssertionError, match="not close"):
        check_contract(Forgetful(tiny.spec(), **tiny.SIZES), tiny.regions(), tiny.paragraphs())
