# 64 ResNets on CIFAR-10, of which the largest are ResNet-18. For GPUs.
name: resnet_cifar10
data: {dataset: cifar10}
family: resnet
axes:
  width: [32, 64]
  depth: [1, 2]
  weight_decay: [0, 0.0005]
  learning_rate: [0.01, 0.1]
  batch_size: [64, 512]
  augmentation: [none, flip_crop]
fixed: {optimizer: sgd, schedule: cosine}
stop: {training_loss: 0.01, max_epochs: 200}
