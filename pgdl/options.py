"""The options that several groups of commands share."""

from typing import Any

import click

from tasks_data.runtime.frameworks import Framework

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
trust_option = click.option(
    "--trust-code",
    is_flag=True,
    help="The code of a PyTorch task that you did not import may run without a sandbox.",
)
include_option = click.option(
    "--include",
    multiple=True,
    metavar="PATH",
    help="A hidden file, environment or tracker's folder to take all the same; may be repeated.",
)
test_size_option = click.option(
    "--test-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="The number of test examples, which the robust sign error needs.",
)
bins_option = click.option(
    "--bins",
    type=click.IntRange(min=2),
    metavar="N",
    default=3,
    show_default=True,
    help="How many quantile bins a continuous hyperparameter is cut into.",
)


def framework_option(text: str) -> Any:
    """`--framework` with this help. The command gets a `Framework`, or None."""
    return click.option(
        "--framework",
        type=click.Choice([framework.value for framework in Framework]),
        callback=lambda _context, _parameter, name: name and Framework(name),
        help=text,
    )
