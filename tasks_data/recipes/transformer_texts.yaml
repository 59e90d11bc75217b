# 32 small transformers. Give a CSV with the columns text and label with --data.
name: transformer_texts
data: {dataset: texts, vocabulary: 5000, length: 32}
family: transformer
axes:
  width: [16, 32]
  depth: [1, 2]
  dropout: [0, 0.3]
  learning_rate: [0.001, 0.01]
  batch_size: [32, 128]
fixed: {heads: 2, widening: 2}
stop: {training_loss: 0.05, max_epochs: 200}
