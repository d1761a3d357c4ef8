import click

from chalkgrad.cli.frame import command


@command(
    """
    chalkgrad bound --tolerance 0.01 --risk 0.01
    chalkgrad bound --samples 2000 --risk 5% --models 4
    """
)
@click.option("--samples", metavar="N", help="The number of test points.")
@click.option("--tolerance", metavar="EPS", help="How far off the error rate may be: 0.01 or 1%.")
@click.option("--risk", metavar="DELTA", help="The chance that it is further off than that.")
@click.option("--models", metavar="K", help="Models that share the test set. Default: 1.")
@click.option("--one-sided", is_flag=True, help="Count only an error rate that is too low.")
def bound() -> None:
    """Size a test set with Hoeffding's inequality.

    Give two of --samples, --tolerance and --risk. The third is solved for in steps, and set
    beside the exact binomial figure.
    """
