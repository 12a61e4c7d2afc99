sources:
  - name: shop
    database: shop
    schema: main
    tables: [{name: customers}, {name: orders}, {name: order_lines}, {name: products}]
  - name: landing
    tables:
      - name: signups
        config:
          meta: {external_location: "../landing/signups/*.csv"}

models:
  - name: customer_value
    description: What each customer has spent so far.
  - name: campaign_customers
    description: The customers whom each campaign brought in.
  - name: mailing
    description: The list for the agency that sends the newsletter.
  - name: product_sales
    description: Units sold and revenue for each product.

exposures:
  - name: campaign_returns
    label: Campaign returns
    type: dashboard
    url: https://dashboards.example.org/campaign-returns
    owner: {name: Growth team}
    depends_on: ["ref('campaign_customers')"]
  - name: best_sellers
    label: Best sellers
    type: dashboard
    url: https://dashboards.example.org/best-sellers
    owner: {name: Finance}
    depends_on: ["ref('product_sales')"]
