"""What depends only on schemas: resolution, the ranking of losses and the choice of branches."""
