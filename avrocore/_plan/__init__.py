"""What depends only on schemas: resolution and the choice of union branches."""
