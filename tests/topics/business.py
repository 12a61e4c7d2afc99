"""A model-written business catalog: no titles or tags, terse names, and a glossary. Each table has its department."""

TABLES = {
    "customers": """
        dim_customer: customer_id first_name last_name email signup_date
        cust_addresses: customer_id street city postcode country
        loyalty_members: customer_id tier points joined_at
        churn_scores: customer_id churn_probability model_version
        customer_segments: segment_id segment_name customer_count""",
    "orders": """
        fct_orders: order_id customer_id ordered_at status total
        stg_order_lines: order_id line_no sku quantity unit_price
        order_returns: return_id order_id reason returned_at
        abandoned_carts: cart_id session_id items cart_value""",
    "finance": """
        gl_entries: entry_id account debit credit posted_at
        ap_invoices: invoice_no vendor_id amount due_date
        card_payments: payment_id amount currency card_brand
        budget_2025: cost_center quarter planned actual
        fx_rates: currency rate valid_on
        monthly_revenue: month region net_revenue""",
    "staff": """
        employees: employee_id name department hired_on manager_id
        payroll_runs: employee_id period gross_pay net_pay
        job_applications: applicant vacancy stage recruiter
        leave_requests: employee_id leave_type first_day last_day
        timesheets: employee_id week hours_worked""",
    "shipping": """
        shipments: shipment_id carrier tracking_no shipped_at
        carrier_rates: carrier zone weight_kg freight_cost
        delivery_routes: route_id driver depot stops
        parcel_scans: tracking_no depot scanned_at""",
    "marketing": """
        ad_spend: campaign_id channel clicks impressions cost
        email_campaigns: campaign_id subject opens unsubscribes
        promo_codes: code discount_pct campaign_id expires_on""",
    "odd": """
        zz_tmp_4: c1 c2 c3""",
}
GLOSSARY = {
    "Customer": "A person or company that has bought from us.",
    "Order": "A request to buy one or more products.",
    "Workforce": "Our employees, their pay, hours and hiring.",
    "Fiscal quarter": "Three months of the financial year.",
}


def tables():
    """Each one's department, name and fields."""
    for department, lines in TABLES.items():
        for line in lines.strip().splitlines():
            name, _, fields = line.strip().partition(": ")
            yield department, name, fields.split()


def fill(lake, folder):
    for _, name, fields in tables():
        folder.write(f"dwh/{name}.csv", f"{','.join(fields)}\n{','.join('1' * len(fields))}\n")
    lake.ingest(folder.path, name="acme")
    for term, definition in GLOSSARY.items():
        lake.tags.define(term, definition=definition)
