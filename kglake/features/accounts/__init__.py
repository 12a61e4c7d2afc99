"""Operations on tenants, accounts, positions, credentials and permissions."""
