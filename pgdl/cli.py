"""The `pgdl` command. Each subcommand imports what it needs when it runs, so that help is quick."""

from typing import Any

import click

from pgdl.availability import naming_missing_extra, require_available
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
from tasks_data.base.distribution import KIT, PLATFORM, is_kit_only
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
        # On Windows, click would expand a pattern such as 'complexity.*' to the names of files.
        kwargs["windows_expand_args"] = False
        return super().main(*args, **kwargs)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and not ctx.resilient_parsing and set(ctx.help_option_names).isdisjoint(rest):
            require_available(name)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        with exit_on_bad_input(), naming_missing_extra(ctx):
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[admin, demo, doctor, serve, study, task, worker, *_LOCAL, *_REMOTE],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name=KIT if is_kit_only() else PLATFORM)
def main() -> None:
    """Competitions in predicting generalization.

    Exit codes: 0 done, 1 the submission failed, 2 bad input or usage.
    """
    stop_as_on_ctrl_c()
