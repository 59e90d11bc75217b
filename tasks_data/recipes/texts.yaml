# 32 small text classifiers. Give a CSV with the columns text and label with --data.
name: texts
data: {dataset: texts, vocabulary: 5000, length: 64}
family: text
axes:
  width: [16, 64]
  depth: [1, 2]
  dropout: [0, 0.4]
  learning_rate: [0.001, 0.01]
  batch_size: [16, 64]
stop: {training_loss: 0.02, max_epochs: 200}
