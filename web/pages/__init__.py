"""The pages. A view parses its request, calls `competition` and renders."""

from web.pages import (
    account,
    competitions,
    home,
    login,
    metrics,
    results,
    signup,
    submissions,
    teams,
    unsubscribe,
)
from web.pages.organize import (
    entrants,
    fleet,
    invitations,
    judging,
    overview,
    phases,
    runtimes,
    tasks,
    texts,
)

BLUEPRINTS = [
    views.blueprint
    for views in (
        home,
        metrics,
        login,
        signup,
        account,
        unsubscribe,
        competitions,
        results,
        teams,
        submissions,
        overview,
        texts,
        phases,
        runtimes,
        tasks,
        entrants,
        invitations,
        fleet,
        judging,
    )
]
