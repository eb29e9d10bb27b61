"""The `schema` command."""

import click

lazy from fitstudy.study.json_schema import format_schema


@click.command()
def schema() -> None:
    """Print the JSON Schema of study files, for editors.

    `new` and `init` write it to schemas/study.schema.json. To renew that file after an upgrade:

    \b
        fitstudy schema > schemas/study.schema.json
    """
    click.echo(format_schema().encode(), nl=False)
