"""Tells people of events by mail.

An event adds a notice to its own transaction. The site then finds its readers, and writes each
message as it is sent, from what that reader may see at that moment.
"""
