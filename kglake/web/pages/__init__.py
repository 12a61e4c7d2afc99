"""What the pages of all features share. Each calls the same `Lake` as any program does."""
