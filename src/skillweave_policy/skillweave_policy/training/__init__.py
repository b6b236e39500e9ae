"""From episodes to saved policies and mask predictors."""
