# After task 1 of 2020: 96 VGG-like models on CIFAR-10. For GPUs.
name: vgg_cifar10
data: {dataset: cifar10}
family: vgg
axes:
  width: [256, 512]
  depth: [1, 3]
  dense_layers: [1, 2]
  dropout: [0, 0.5]
  weight_decay: [0, 0.001]
  batch_size: [8, 32, 512]
fixed:
  convolutions: 2
  optimizer: sgd
  learning_rate: 0.001
  schedule: step
  decay_epochs: [300, 600, 900]
stop: {training_loss: 0.01, max_epochs: 1200}
