"""Builds the `clustergauge` command from its subcommands."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperCommand, TyperGroup

from clustergauge import __version__
from clustergauge.cli.distinct import distinct
from clustergauge.cli.explain import explain
from clustergauge.cli.measures import measures
from clustergauge.cli.options import with_groups
from clustergauge.cli.rank import rank
from clustergauge.cli.scores import assess, compare, curve, merge
from clustergauge.cli.study import study
from clustergauge.files.source import STANDARD_INPUT


class _Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx))


class _Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx))


def _as_switch(option: Any) -> Any:
    option.metavar = ""  # or Typer shows `--help <bool>`, as if it took a value
    return option


def _print_version(asked: bool) -> None:
    if asked:
        print(f"clustergauge {__version__}")
        raise Exit


def _overview(
    version: Annotated[
        bool, Option("--version", metavar="", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """How good is this clustering? Exact scores, from the files that you have.

    Name a labeling as FILE:COLUMN, or as FILE if it has one column besides the id. For example:

    `clustergauge compare truth.csv:species result.csv:cluster --id id`
    """


def run(arguments: list[str]) -> None:
    app = Typer(
        cls=_Group,
        callback=_overview,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    commands: list[Callable[..., None]] = [
        compare,
        assess,
        distinct,
        rank,
        curve,
        explain,
        study,
        merge,
        measures,
    ]
    # Building a command's flags takes time, so only the one that is named is built.
    for command in [each for each in commands if [each.__name__] == arguments[:1]] or commands:
        app.command(cls=_Command)(with_groups(command))
    # A leading space keeps -:COLUMN from being taken for an option.
    shielded = [f" {each}" if each.startswith(f"{STANDARD_INPUT}:") else each for each in arguments]
    app(args=shielded, prog_name="clustergauge", obj=arguments)
