"""Commands for a workspace as a whole."""

import typer

app = typer.Typer()
