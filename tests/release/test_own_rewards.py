"""Rewards as they could be written against the release, which never scored a validation image."""

import pytest
from pytorch_lightning import Trainer

import paracap
from paracap.rewards import ParagraphReward
from tests import tiny


class KnowsTheTrainingSplit(ParagraphReward):
    def prepare(self, store):
        self.values = {str(store.paragraphs(image)[0].sentences): 1.0 for image in store.splits["train"]}
        self.total = len(self.values)

    def score(self, paragraphs, references):
        return [len(one) * self.values[str(own[0])] for one, own in zip(paragraphs, references, strict=True)]


def test_a_reward_that_knows_only_the_training_images_trains_and_the_others_are_logged(scene_store):
    data = paracap.ParagraphDataModule(scene_store.path, max_sentences=2, max_words=4)
    rewards = [KnowsTheTrainingSplit(), ParagraphReward()]
    trainer = Trainer(callbacks=rewards, accelerator="cpu", fast_dev_run=True, enable_progress_bar=False)
    with pytest.warns(UserWarning, match="KnowsTheTrainingSplit raised KeyError on validation images"):
        trainer.fit(tiny.model("updown", data.spec).train(), data)
    assert trainer.global_step == 1
    assert [name for name in trainer.callback_metrics if "val/reward" in name] == ["val/reward_paragraph"]
