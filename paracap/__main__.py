"""`python -m paracap`, which is also how torchrun starts it."""

from paracap.cli.main import main

if __name__ == "__main__":
    main()
