"""The settings of single sign-on, and whether passwords work."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import InvalidInputError, RefusedError
from kglake.settings import SettingGroup, number_setting, text_setting


@dataclass(frozen=True, repr=False)
class SignInSettings(SettingGroup):
    passwords: str = text_setting("on", "With `off`, nobody can set a password or sign in with one")
    oidc_issuer: str = text_setting("", "The URL of the OpenID Connect provider. It turns single sign-on on")
    oidc_client_id: str = text_setting("", "The client's id at the provider")
    oidc_client_secret: str = text_setting("", "The client's secret, unless it is a public one")
    oidc_scopes: str = text_setting("openid profile email", "The scopes that a sign-in asks for")
    oidc_name_claim: str = text_setting("preferred_username", "The claim that names a new account")
    oidc_groups_claim: str = text_setting("groups", "The claim that lists a person's groups")
    oidc_admin_group: str = text_setting("", "The provider's group whose members are admins")
    oidc_user_group: str = text_setting("", "If set, only members of this group or of the admins' may sign in")
    oidc_tenant: str = text_setting("default", "The tenant that people sign in to")
    oidc_tenant_claim: str = text_setting("", "If set, the claim that names each person's tenant instead")
    oidc_trust_days: float = number_setting(7, "How long a person's tokens work after their last single sign-on", 1e-6)

    def __post_init__(self) -> None:
        if self.passwords.lower() not in ("on", "off"):
            raise InvalidInputError(f"The setting passwords must be on or off, not {self.passwords!r}.")

    @property
    def has_passwords(self) -> bool:
        return self.passwords.lower() == "on"

    @property
    def issuer(self) -> str:
        """As accounts record it. Providers differ in whether theirs ends with a slash."""
        return self.oidc_issuer.strip().rstrip("/")

    def require_passwords(self) -> None:
        if not self.has_passwords:
            way = "Sign in through the browser: `kglake sign-in`." if self.issuer else "Use a token."
            raise RefusedError(f"Passwords are switched off on this server. {way}")
