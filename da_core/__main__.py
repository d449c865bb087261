from da_core.cli.main import console

console()
