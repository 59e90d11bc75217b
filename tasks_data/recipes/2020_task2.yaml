# After task 2 of 2020: 54 Networks in Network of 6 to 12 convolutions. For GPUs.
# It used SVHN: give that as an .npz file with --data.
name: nin_svhn
data: {dataset: npz}
family: nin
axes:
  depth: [2, 3, 4]
  dropout: [0, 0.25, 0.5]
  weight_decay: [0, 0.001]
  batch_size: [32, 512, 1024]
fixed:
  width: 512
  convolutions: 3
  optimizer: sgd
  learning_rate: 0.01
  schedule: step
  decay_epochs: [300, 600, 900]
stop: {training_loss: 0.01, max_epochs: 1200}
