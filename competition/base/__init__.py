"""Errors, text, paging and file formats that every other layer uses."""
