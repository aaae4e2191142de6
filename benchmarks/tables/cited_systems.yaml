title: The cited systems, with and without their special parts
columns: [cider, meteor, bleu4]
rows:
  CapG-RevG:
    recipe: capg_revg
    decoding: {trigram_penalty: 2}
  CapG-RevG, to 60 words:
    recipe: capg_revg
    decoding: {trigram_penalty: 2, min_paragraph_words: 60}
  ParaCNN: paracnn
  RTT-GAN:
    recipe: rtt_gan
    decoding: {trigram_penalty: 2}
  TEB: teb
  TEB, no bank: tdc
  CapG-RevG, no latent or coupling:
    recipe: capg_revg
    decoding: {trigram_penalty: 2}
    settings: {model.variational: false, model.coupling: false}
  ParaCNN, no twin:
    recipe: paracnn
    settings: {model.twin_weight: 0, model.critic_weight: 0}
  RTT-GAN, no critics:
    recipe: rtt_gan
    decoding: {trigram_penalty: 2}
    settings: {model.critic_weight: 0}
  Sentence-Concat: sentence_concat
  DenseCap-Concat: densecap_concat
  Template: template
claims:
  - {row: TEB, beats: "TEB, no bank", metrics: [cider]}
  - {row: ParaCNN, beats: "ParaCNN, no twin", metrics: [cider]}
  - {row: RTT-GAN, beats: "RTT-GAN, no critics", metrics: [cider]}
  - {row: CapG-RevG, beats: "CapG-RevG, no latent or coupling", metrics: [cider]}
