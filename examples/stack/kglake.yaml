# A shop's whole stack: its database, the files that land beside it, a dbt project, and a dashboard.
#
#   python make_database.py
#   (cd analytics && dbt docs generate)
#   kglake apply
#   kglake report email
name: shop-stack

sources:
  shop:
    location: duckdb:///shop.duckdb
    every: 1h
  landing:
    location: landing
    every: 5m

dbt:
  analytics: analytics

glossary:
  privacy:
    terms:
      email:
        definition: An address at which one person can be reached.
        synonyms: [e-mail]
        broader: [pii]
        owners: [Privacy office]

tags:
  shop/main/customers#email: [email]
  landing/signups#address: [email]

owners:
  shop: [Shop backend]
  landing: [Marketing]
