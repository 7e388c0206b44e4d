"""What each kind of model must give, and what models of one kind share."""
