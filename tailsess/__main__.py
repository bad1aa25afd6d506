from tailsess.cli.main import main

main()
