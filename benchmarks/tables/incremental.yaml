title: The incremental reward without CIDEr-D's length penalty
columns: [cider, bleu4, sentence_cider, sentences, immediate_repetition, delayed_repetition]
rows:
  Free length:
    recipe: bypass_incremental
    start: bypass_xe
    settings:
      reward: &reward
        class_path: paracap.rewards.IncrementalReward
        init_args:
          phi: {class_path: paracap.rewards.CiderD, init_args: {length_penalty: false}}
  Fixed length:
    recipe: bypass_incremental
    start: bypass_xe
    settings:
      reward: *reward
      decoding: {max_sentences: 10, min_paragraph_words: 60}
