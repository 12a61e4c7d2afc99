# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

access:
  /*:
  /groups:
    name: Only the group of this name.
  /groups/*:
    name: The group's name.
  /groups/add:
    members: The names of the accounts to add.
    contact: The group's e-mail address or URL.
    claim: The name of a group at the single sign-on provider, whose members become this group's.
  /groups/remove:
    members: The accounts to take out. Without any, the whole group is removed.
  /users:
    text: Only the accounts with this text in their name or position.
  /users/*:
    name: The account's name.
    user: The account's name. By default it is your own.
    contact: An e-mail address or a URL at which to reach the account.
    position: A position in an organisation, with `/` between its levels.
  /users/add:
    admin: Make it an admin.
    password: Its first password.
    service: Make it a job's account, which has tokens and no password.
    scope: Limit a service account's first token to reading, or to sending lineage.
  /users/link:
    subject: The provider's id for the person, which its tokens carry as `sub`.
    issuer: The provider's URL. By default it is the setting `oidc_issuer`.
  /users/password:
    password: The new password.
    present: Your present password, if you have one.
  /sign-in:
    user: The account's name.
    password: The account's password.
    tenant: The tenant that the account is in.
  /sign-in/shell:
    secret: A random text that you make up, and send again until the sign-in is approved.
  /access*:
    ref: The REF of a resource, or the IRI of a data point or a named graph.
    user: The name of an account or a group, or `everyone`.
  /access/grant:
    rights: Any of the letters `r` (read), `w` (write) and `d` (delete), or `none`.
  /access/place:
    directory: The path of the managed directory whose permissions it takes.
  /access/why:
    user: The account to ask about.
  /files/*:
    users: The names of accounts or groups.
  /positions/*:
    path: The position, with `/` between its levels.
  /accounts/enable:
    confirm: Must be true, since accounts cannot be turned off again.
    new_home: Make a home if there is none. It has no effect on a server.
  /tenants/add:
    name: The new tenant's name.
  /tokens*:
    user: The account that the tokens belong to. By default it is your own.
  /tokens/add:
    label: A name by which you will know the token in a list.
    days: How long it lasts. Without this, it lasts until it is revoked.
    scope: Limit it to reading, or to sending lineage.
  /tokens/revoke:
    id: The token's id, as the list of tokens gives it.

describe:
  /owners*:
    name: The name of an account, a group, or a person or team without an account.
  /owners/join:
    name: The plain name.
    owner: The account or group that it stands for.
