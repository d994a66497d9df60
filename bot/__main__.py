from bot.cli.main import duebell

duebell(prog_name="duebell")
