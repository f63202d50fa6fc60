"""Published results, reproduced with public names only. Run each with ``python -m``."""
