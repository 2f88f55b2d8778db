"""Path rules: mining them, following them, and showing them in words."""
