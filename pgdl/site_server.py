"""The site under gunicorn, on a socket that is already open."""

import socket

from flask import Flask
from gunicorn.app.base import BaseApplication

from competition.settings import Settings
from web.app import create_app


class SiteServer(BaseApplication):
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings, self._descriptor = settings, listener.detach()
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._descriptor}",
            "workers": self._settings.site_processes,
            "threads": 16,
            "graceful_timeout": 3,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(self._settings)
