"""What the C++ reader requires of a model, so that every backend refuses the same files."""
