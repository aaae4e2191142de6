title: The papers' own forms, which ignore the image
columns: [cider]
rows:
  Bypass, no attended skip:
    recipe: bypass_xe
    settings: {model.attended_skip: false, trainer.max_epochs: 8}
  Regions-Hierarchical, topic given once:
    recipe: regions_hierarchical
    settings: {model.image_at_every_word: false, trainer.max_epochs: 8}
  Image-Flat, image given once:
    recipe: image_flat
    settings: {model.image_at_every_word: false, trainer.max_epochs: 8}
