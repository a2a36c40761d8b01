"""`python -m twinyard.runner` is the same as `twinyard`."""

from .cli.main import main

if __name__ == "__main__":
    main()
