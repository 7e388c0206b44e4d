"""What the values of each kind of column mean: units, codes and labels."""
