import sys

import paracap
from my_lab.pooled import PooledGRU
from paracap.models.contract import check_contract

data = paracap.ParagraphDataModule(sys.argv[1])
batch = next(iter(data.train_dataloader()))
check_contract(PooledGRU(data.spec, 16, 16, 16), batch.regions, batch.paragraphs)
