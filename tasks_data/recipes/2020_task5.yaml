# After task 5 of 2020: 64 fully convolutional models without batch normalization. For GPUs.
# It used 40% of CINIC-10: give that dataset's folder with --data.
name: conv_cinic10
data: {dataset: images, train_size: 36000}
family: fully_convolutional
axes:
  width: [160, 256]
  depth: [4, 6]
  widening: [0.87, 1.15]
  weight_decay: [0, 0.0005]
  learning_rate: [0.001, 0.01]
  batch_size: [32, 256]
fixed:
  batch_norm: false
  optimizer: sgd
  schedule: step
  decay_epochs: [1800, 2200, 2400]
stop: {training_loss: 0.01, max_epochs: 3000}
