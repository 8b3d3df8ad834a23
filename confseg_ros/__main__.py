"""`python -m confseg_ros` is the `confseg` command."""

from confseg_ros.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
