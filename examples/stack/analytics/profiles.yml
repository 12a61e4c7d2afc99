analytics:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: warehouse.duckdb
      attach:
        - path: ../shop.duckdb
          read_only: true
