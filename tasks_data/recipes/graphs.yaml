# 32 small graph isomorphism networks. Give a folder or zip in the TU format with --data.
name: graphs
data: {dataset: tu}
family: gin
axes:
  width: [32, 64]
  depth: [3, 5]
  dropout: [0, 0.2]
  weight_decay: [0, 0.001]
  batch_size: [32, 128]
fixed: {learning_rate: 0.01, schedule: cosine}
stop: {training_loss: 0.1, max_epochs: 200}
