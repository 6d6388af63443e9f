"""``python -m sbltheory.cli``, for when the script is not on the path."""

from . import main

if __name__ == "__main__":
    raise SystemExit(main())
