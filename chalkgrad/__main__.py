from chalkgrad.cli import main

main(prog_name="chalkgrad")
