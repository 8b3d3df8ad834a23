"""The `confseg` commands: argument parsing and printing only."""
