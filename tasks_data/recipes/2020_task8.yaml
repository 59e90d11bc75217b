# After task 8 of 2020: 32 VGG-like models on Fashion-MNIST. For GPUs.
name: vgg_fashion_mnist
data: {dataset: fashion_mnist}
family: vgg
axes:
  width: [256, 512]
  depth: [1, 3]
  dropout: [0, 0.5]
  learning_rate: [0.001, 0.01]
  batch_size: [32, 512]
fixed:
  convolutions: 2
  weight_decay: 0.0001
  optimizer: sgd
  schedule: step
  decay_epochs: [300, 600, 900]
stop: {training_loss: 0.01, max_epochs: 1800}
