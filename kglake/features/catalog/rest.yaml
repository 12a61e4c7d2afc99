# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /*:
  /annotate*:
    annotations: A row for each resource, with what to say about it.
  /annotate/replace:
    name: The name under which these annotations are stored.
  /describe:
    title: The new title. An empty one removes the title.
    description: The new description. An empty one removes the description.
  /describe/fields:
    ref: The table's REF.
    fields: A row for each field to change, with its title, description and tags.
  /owners/*:
    owners: The names of accounts, groups, or people and teams without an account.
  /properties/remove:
    keys: The keys to remove.
  /properties/set:
    properties: Each key with its new value, which is text, a number or a boolean.
  /links/*:
    source: The REF of the resource that the link starts from.
    relation: The name of the relation, such as `feeds`.
    target: The REF of the resource that the link leads to.

find:
  /ls:
    path: The path to list. By default it is the top.
    recursive: Also list all that lies further down.
    directories: List only directories.
  /show:

calls:
  /ls: |-
    -G -d path=shop -d recursive=true
  /show: |-
    -G --data-urlencode 'ref=shop/raw/customers.csv#email'
  /describe: |-
    --json '{"ref": "shop/raw/customers.csv", "title": "Customers"}'
