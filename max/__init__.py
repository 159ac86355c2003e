"""What runs inside Max: the bridge patch and its script."""
