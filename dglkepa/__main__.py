from dglkepa.cli.main import main

main()
