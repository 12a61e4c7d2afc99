"""Operations on tenants, accounts, positions, credentials and permissions."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "accounts.* tenants.* users.* positions.* tokens.* access.*"},
    values={
        "passwords": "PasswordChange",
        "permissions": "Decision Grant InheritedGrant Permissions",
        "positions": "Position",
        "tenants": "Enabled",
        "tokens": "NewToken Token",
        "users": "User",
    },
    commands={"access_commands": "access", "commands": "accounts whoami sign-in sign-out tenant user position token"},
    pages=["pages", "sign_in_page"],
)
