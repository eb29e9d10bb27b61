"""The `fitstudy` command."""

from typing import Any

import click

from fitstudy import __version__
from fitstudy.commands.archive import archive
from fitstudy.commands.diff import diff
from fitstudy.commands.fetch import fetch
from fitstudy.commands.init import init
from fitstudy.commands.new import new
from fitstudy.commands.predict import predict
from fitstudy.commands.run import run
from fitstudy.commands.schema import schema
from fitstudy.commands.verify import verify
from fitstudy.errors import StudyError


class CommandGroup(click.Group):
    """A command group that reports invalid input and I/O errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands in the order of registration instead of alphabetically."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently when standard output is a closed pipe
        except (StudyError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=CommandGroup,
    commands=[init, new, fetch, run, diff, predict, archive, verify, schema],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="fitstudy")
def main() -> None:
    """Compare classical models on a table, reproducibly.

    \b
    Your own table:   fitstudy new sales.csv --target churned && fitstudy run
    The lectures:     fitstudy init course && cd course && fitstudy run
    """
