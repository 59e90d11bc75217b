"""The `pgdl` command. Each subcommand imports what it needs when it runs, so that help is quick."""

from typing import Any

import click

from pgdl.hosting.admin import admin
from pgdl.hosting.demo import demo
from pgdl.hosting.doctor import doctor
from pgdl.hosting.serve import serve, worker
from pgdl.local import analyze, check, compare, new, run, score, verify
from pgdl.remote.commands import cancel, join, leaderboard, login, status, submit
from pgdl.remote.download import download
from pgdl.remote.pack import pack
from pgdl.stopping import stop_as_on_ctrl_c
from pgdl.study.commands import study
from pgdl.task import task
from tasks_data.base.errors import exit_on_bad_input
from tasks_data.base.terminal import replace_unencodable_output

_LOCAL = (
    analyze.analyze,
    check.check,
    compare.compare,
    new.new,
    run.run,
    score.score,
    verify.verify,
)
_REMOTE = (cancel, download, join, leaderboard, login, pack, status, submit)


class _Commands(click.Group):
    """Turns bad input in any subcommand into a message and exit code 2."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        replace_unencodable_output()  # before any help is printed
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with exit_on_bad_input():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[admin, demo, doctor, serve, study, task, worker, *_LOCAL, *_REMOTE],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pgdl-platform")
def main() -> None:
    """Competitions in predicting generalization.

    Exit codes: 0 done, 1 the submission failed, 2 bad input or usage.
    """
    stop_as_on_ctrl_c()
