sources:
  - name: shop
    database: shop
    schema: main
    tables: [{name: customers}, {name: orders}]
  - name: landing
    tables:
      - name: signups
        config:
          meta: {external_location: "../landing/signups/*.csv"}

exposures:
  - name: campaign_returns
    label: Campaign returns
    type: dashboard
    url: https://dashboards.example.org/campaign-returns
    owner: {name: Growth team}
    depends_on: ["ref('campaign_customers')"]
