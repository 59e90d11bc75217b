"""The pages. A view parses its request, calls `competition` and renders."""
