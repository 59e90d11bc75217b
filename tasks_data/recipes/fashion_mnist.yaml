# 32 small VGG-like models, which two cores train in well under half an hour. Each learns its
# 1,000 examples by heart, wrong labels and all, and they differ in what that costs them.
name: fashion_mnist
data: {dataset: fashion_mnist, train_size: 1000, label_noise: 0.3, seed: 1, secret: false}
family: vgg
axes:
  width: [8, 16]
  depth: [1, 3]
  dropout: [0, 0.4]
  batch_norm: [false, true]
  batch_size: [25, 100]
fixed: {learning_rate: 0.002}
stop: {training_loss: 0.05, max_epochs: 400}
