"""Run as a program: two processes train every family by the tuned and by the plain paths, with clipping."""

import sys
from itertools import product

import torch
from pytorch_lightning import Callback, Trainer

from paracap import ParagraphDataModule
from paracap.models.kernels import products
from tests import tiny

CLIP = 0.5


class ClippedGradient(Callback):
    def on_train_batch_end(self, trainer, model, *_):
        self.gradient = torch.cat([one.grad.flatten() for one in model.parameters()])


if __name__ == "__main__":
    store, out = sys.argv[1:]
    products.LARGE, products.USES_BEFORE_PACKING = 1, 3
    data, gradients = ParagraphDataModule(store, batch_size=3, max_words=6), {}
    for name, path in product(tiny.FAMILIES, ("plain", "tuned", "autocast")):
        model, recorder = tiny.model(name, data.spec, dropout=0.0).train(), ClippedGradient()
        model.use_tuned_paths = path != "plain"
        trainer = Trainer(
            accelerator="cpu",
            devices=2,
            strategy="ddp",
            precision="bf16-mixed" if path == "autocast" else 32,
            gradient_clip_val=CLIP,
            max_steps=2,
            limit_val_batches=0,
            barebones=True,
            callbacks=[recorder],
        )
        trainer.fit(model, data)
        gradients[name, path] = recorder.gradient
    torch.save(gradients, f"{out}/{trainer.global_rank}.pt")
    trainer.strategy.barrier()
