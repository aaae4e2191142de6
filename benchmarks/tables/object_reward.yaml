title: The object reward
columns: [chair_i, chair_recall, cider, bleu4]
rows:
  Start:
    recipe: tdc
    settings: {reward: null}
    decoding: &alike {bigram_penalty: 1.5, max_sentences: 10, min_paragraph_words: 60}
  Object reward:
    start: Start
    checkpoint: last
    decoding: *alike
    settings:
      reward:
        - class_path: paracap.rewards.ParagraphReward
          init_args:
            baseline: leave_one_out
            phi: {class_path: paracap.rewards.CiderD, init_args: {length_penalty: false}}
        - class_path: paracap.rewards.ObjectReward
          init_args: {true_objects: stanford.true-objects.json, synonyms: synonyms.txt, weight: 0.3}
      self_critical: {epochs: 1, temperature: 0.7}
      decoding: {max_sentences: 10, min_paragraph_words: 60}
claims:
  - {row: Object reward, beats: Start, metrics: [chair_i, chair_recall, cider]}
