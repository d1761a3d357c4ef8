import click

from chalkgrad.cli.frame import command


@command(
    """
    chalkgrad solve -o out/
    chalkgrad solve exercise9 --data x_y.csv -o exercise9.pdf
    """
)
@click.argument("sheet", required=False, type=click.Choice(["exercise9", "lab1"]))
@click.option("--data", type=click.Path(), help="The x,y table for exercise9. Default: a stand-in.")
@click.option("--backend", type=click.Choice(["numpy", "torch"]), help="Default: numpy.")
@click.option("--seed", type=int, help="Seed for all random draws. Default: 0.")
@click.option("--questions", is_flag=True, help="Give the questions without their answers.")
def solve() -> None:
    """Work the course sheets, with every step checked.

    With a folder for -o, each sheet is written as HTML and LaTeX, and as PDF if TeX is installed.
    """
