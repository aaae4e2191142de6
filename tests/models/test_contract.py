import pytest

from paracap import ParacapError
from paracap.models import UpDown
from paracap.models.contract import PROMISES, a_states_rows_can_be_selected, check_contract
from tests import tiny, toys


@pytest.mark.parametrize("promise", PROMISES, ids=lambda promise: promise.__name__)
@pytest.mark.parametrize("name", [*tiny.ARCHITECTURES, *tiny.TOYS])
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


def test_a_cache_that_does_not_reorder_its_rows_breaks_the_contract(monkeypatch):
    monkeypatch.setattr(
        toys.Cache, "select_rows", lambda cache, rows: toys.Cache(cache.values[rows.sort()[0]])
    )
    monkeypatch.setattr(toys.Spelling, "start", start_with_the_image_in_the_cache)
    with pytest.raises(AssertionError, match="not close"):
        a_states_rows_can_be_selected(tiny.model("subwords"), tiny.regions(), tiny.paragraphs())


def start_with_the_image_in_the_cache(model, regions):
    image = model.see(regions.features.sum(1))
    return {"image": image}, [toys.Cache(image[:, None])]


def test_a_state_whose_rows_cannot_be_selected_is_refused(monkeypatch):
    monkeypatch.delattr(toys.Cache, "select_rows")
    with pytest.raises(ParacapError, match=r"holds a Cache.*select_rows"):
        check_contract(tiny.model("subwords"), tiny.regions(), tiny.paragraphs())
