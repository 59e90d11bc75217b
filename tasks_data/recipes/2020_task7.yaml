# After task 7 of 2020: 48 Networks in Network with dense layers on top. For GPUs.
# It used Oxford Pets: sort those into a folder for each class, and give that with --data.
name: nin_pets
data: {dataset: images, image_size: 32}
family: nin
axes:
  depth: [2, 3]
  dense_layers: [1, 2, 3]
  dropout: [0, 0.25]
  weight_decay: [0, 0.001]
  batch_size: [512, 1024]
fixed:
  width: 256
  convolutions: 3
  dense_width: 256
  optimizer: sgd
  learning_rate: 0.1
  schedule: step
  decay_epochs: [2000, 3000, 4000]
  augmentation: flip_crop
stop: {training_loss: 0.01, max_epochs: 5000}
