"""Connections to the database, the file store, the broker and the mail server."""
