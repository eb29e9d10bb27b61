from fitstudy.cli import main

main(prog_name="fitstudy")
