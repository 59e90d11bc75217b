"""Celery workers, their slots and their sandboxes."""
