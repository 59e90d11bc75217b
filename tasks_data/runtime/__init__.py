"""The frameworks, their settings and the GPU driver of this machine."""
