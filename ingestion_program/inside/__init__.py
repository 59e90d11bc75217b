"""The code that runs inside a sandbox. It may use only the libraries of the sandbox image."""
