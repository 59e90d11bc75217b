"""The sandboxes that isolate a stranger's code."""
