"""How each kind of model is fitted, planned and tracked. Nothing else asks for a model's kind."""
