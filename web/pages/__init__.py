"""The pages. A view parses its request, calls `competition` and renders."""

from web.pages import account, competitions, home, signup, submissions, teams
from web.pages.organize import entrants, judging, overview, phases, tasks, texts

BLUEPRINTS = [
    views.blueprint
    for views in (
        home,
        signup,
        account,
        competitions,
        teams,
        submissions,
        overview,
        texts,
        phases,
        tasks,
        entrants,
        judging,
    )
]
