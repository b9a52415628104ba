from classwise._cli.main import main

main()
