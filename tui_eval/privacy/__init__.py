"""What is private in some data, and where it stands in a text. The masker and the leak check share it."""
