"""Acts on loops while they run: the guard, its hooks and adapters, and `watch`."""
