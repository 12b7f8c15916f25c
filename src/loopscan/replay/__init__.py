"""What loop guards would have done to a logged session."""
