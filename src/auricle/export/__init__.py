"""A run's model, in the forms that other libraries load."""
