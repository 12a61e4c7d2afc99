# A small web shop's whole stack: its database, the files around it, a dbt project, and two dashboards.
# `kglake apply` makes the catalog follow this file.
name: shop-stack

sources:
  shop:
    location: duckdb:///shop.duckdb
    every: 1h
  landing:
    location: landing
    every: 5m
  exports: exports

# kglake reads analytics/target/manifest.json, which dbt wrote. You need dbt only if you change the models.
dbt:
  analytics: analytics

layout:
  patterns:
    - "{zone=raw}landing/{table}"
    - "{zone=export}exports/{table}"

glossary:
  business: glossary.csv

tags:
  shop/main/customers#email: [email]
  shop/main/customers#name: [person name]
  shop/main/employees#name: [person name]
  shop/main/orders#total: [revenue]
  landing/signups#address: [email]

owners:
  shop: [Shop backend]
  landing: [Marketing]
  exports: [Marketing]

schemas:
  governance: policies.yaml

contracts:
  landing/signups: contracts/signups.yaml
