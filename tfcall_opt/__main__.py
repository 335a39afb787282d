from tfcall_opt.cli import main

main()
