"""A task's files in the 2020 layout: where they are, and how to read and write them."""
