# 32 small vision transformers. Give a folder with a folder of images for each class with --data.
name: transformer_images
data: {dataset: images, image_size: 32}
family: transformer
axes:
  width: [32, 64]
  depth: [1, 2]
  patch_size: [4, 8]
  dropout: [0, 0.1]
  batch_size: [32, 128]
fixed: {widening: 2, learning_rate: 0.002, schedule: cosine}
stop: {training_loss: 0.05, max_epochs: 200}
