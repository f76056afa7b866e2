from epuck_rl.cli.main import main

main()
