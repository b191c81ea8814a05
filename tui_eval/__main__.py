from tui_eval.cli import main

main()
