"""The `avrocore` command. Each command is a function that takes the parsed arguments."""
