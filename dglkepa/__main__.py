from dglkepa.cli.main import program

program()
