"""Operations on tenants, accounts, groups, positions, credentials and permissions."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={
        "api": "accounts.* tenants.* users.* groups.* positions.* tokens.* access.* "
        "owners.ls owners.show owners.owned owners.join"
    },
    values={
        "groups": "AccountGroup",
        "owners": "Owned Owner",
        "passwords": "PasswordChange",
        "permissions": "Decision Grant InheritedGrant Permissions",
        "positions": "Position",
        "tenants": "Enabled",
        "tokens": "NewToken Token",
        "users": "User",
    },
    settings={
        "settings": "passwords oidc_issuer oidc_client_id oidc_client_secret oidc_scopes oidc_name_claim "
        "oidc_groups_claim oidc_admin_group oidc_user_group oidc_tenant oidc_tenant_claim oidc_trust_days"
    },
    commands={
        "access_commands": "access",
        "group_commands": "group",
        "commands": "accounts whoami sign-in sign-out tenant user position token",
    },
    jobs={"access": "access group accounts whoami sign-in sign-out tenant user position token"},
    pages=["pages", "group_page", "owner_page", "sign_in_page", "provider_page"],
)
