"""The JSON API, version 1. It authenticates by token, never by cookie."""

from web.api import (
    account,
    competitions,
    entrants,
    fleet,
    images,
    invitations,
    judging,
    leaderboards,
    phases,
    results,
    runtimes,
    submissions,
    tasks,
    teams,
)

BLUEPRINTS = [
    views.routes.blueprint
    for views in (
        account,
        competitions,
        teams,
        submissions,
        phases,
        runtimes,
        leaderboards,
        results,
        tasks,
        entrants,
        invitations,
        images,
        judging,
        fleet,
    )
]
