# After task 9 of 2020: 32 Networks in Network of 9 or 12 convolutions on CIFAR-10. For GPUs.
name: nin_cifar10
data: {dataset: cifar10}
family: nin
axes:
  width: [256, 512]
  depth: [3, 4]
  dropout: [0, 0.25]
  weight_decay: [0, 0.001]
  batch_size: [32, 512]
fixed:
  convolutions: 3
  optimizer: sgd
  learning_rate: 0.01
  schedule: step
  decay_epochs: [300, 600, 900]
  augmentation: flip_crop
stop: {training_loss: 0.01, max_epochs: 1200}
