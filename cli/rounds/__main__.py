from rounds.entry import main

main()
