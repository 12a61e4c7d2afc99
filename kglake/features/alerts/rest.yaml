# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

govern:
  /*:
  /alerts:
    unsent: Only the alerts that wait, or that reached nobody.
  /destinations/*:
    name: The destination's name.
  /destinations/set:
    kind: How the alerts are sent.
    recipient: The owner or follower whose alerts go there. Without one, all alerts do.
    everything: Send all the alerts that the recipient may see, and not only its own.
    url_env: The name of the server's environment variable that holds the URL to send to.
    secret_env: The name of the server's environment variable that holds the key for signing a webhook.
    address: The e-mail address, for the kind `email`.
  /follows/*:
    ref: The REF of a table, a field or a folder. Give this or `tag`.
    tag: The tag whose resources are followed.
    follower: The account, group or name that follows. By default it is you.
