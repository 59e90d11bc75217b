# After task 6 of 2020: 96 Networks in Network of 6 to 12 convolutions. For GPUs.
# It used Oxford Flowers: sort those into a folder for each class, and give that with --data.
name: nin_flowers
data: {dataset: images, image_size: 32}
family: nin
axes:
  width: [256, 512]
  depth: [2, 3, 4]
  dropout: [0, 0.25]
  weight_decay: [0, 0.001]
  learning_rate: [0.01, 0.1]
  batch_size: [512, 1024]
fixed:
  convolutions: 3
  optimizer: sgd
  schedule: step
  decay_epochs: [4000, 6000, 8000]
  augmentation: flip_crop
stop: {training_loss: 0.01, max_epochs: 10000}
