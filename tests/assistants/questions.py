"""Everyday questions about the example lake, each answered in three calls and 4,000 characters at most."""

import re

# A step is a tool with its arguments. FIRST stands for the REF in the first row of the step before, so a question
# names nothing that its asker would not know.
FIRST = object()
MODELS, DASHBOARD = "duckdb://warehouse.main", "exposure://analytics/campaign_returns"


def found(text):
    return "search", {"text": text}


def about(tool, **more):
    return tool, {"ref": FIRST, **more}


COUNT = "SELECT ?path ?rows { ?t a kgl:Table; kgl:path ?path; kgl:rowCount ?rows } ORDER BY DESC(?rows) ?path LIMIT 1"
QUESTIONS = {
    "What is in the lake?": ([("show", {})], ["- files (directory)", "- landing (directory)", "- shop (directory)"]),
    "Do we have data on revenue?": ([found("revenue")], ['files/reports/umsatz.csv (table); "Revenue by city"']),
    "Which columns do the web visits have?": ([found("web visits"), about("show")], ["#client.ip string"]),
    "How many orders a month are there, and how are they split?": (
        [found("orders by month"), about("show")],
        ["- rows: 24", "#month string; partition key"],
    ),
    "Who owns the stock data?": ([found("stock"), about("show")], ['owners: "platform (from files/raw)"']),
    "What is the primary key of the database's orders?": (
        [found("orders in:shop kind:table"), about("show")],
        ["#id integer; primary key"],
    ),
    "How do orders join customers in the database?": (
        [found("orders in:shop kind:table"), about("joins")],
        ["shop/main/orders#customer_id = shop/main/customers#id; foreign key"],
    ),
    "How do I get from the monthly orders to products?": (
        [found("orders by month"), about("joins")],
        ["files/raw/orders#sku = files/raw/products.json#sku; a guess: 100%"],
    ),
    "Where is personal data?": (
        [("tagged", {"tag": "pii"})],
        [f"{DASHBOARD} (dashboard)", "sql://mart.newsletter#recipient (field)", "Blind spot at files/README.txt"],
    ),
    "What does e-mail mean here, and who answers for it?": (
        [("glossary", {"term": "e-mail"})],
        ["An address at which one person can be reached.", 'owner: "Privacy office"', "broader term: pii"],
    ),
    "Why is the campaign's contact column personal?": (
        [found("contact kind:field"), about("why", tag="pii")],
        ["has pii.", "from shop/main/customers#email", f"then {MODELS}.customer_value#email"],
    ),
    "What breaks if the database drops customers' e-mail, and whom do I tell?": (
        [found("email kind:field in:shop"), about("impact")],
        [f'{DASHBOARD}; 3 steps; owners "Growth team"', f"{MODELS}.campaign_customers#contact"],
    ),
    "Where does the campaign dashboard get its data?": (
        [found("campaign kind:dashboard"), about("lineage", direction="upstream")],
        [f"{DASHBOARD} <- {MODELS}.campaign_customers;", "<- shop/main/customers, shop/main/orders"],
    ),
    "What is the column spent computed from?": (
        [found("spent customer_value kind:field"), about("lineage", direction="upstream")],
        [f"{MODELS}.customer_value#spent <- shop/main/orders#total;"],
    ),
    "Where do I open the dashboard?": (
        [found("campaign kind:dashboard"), about("show")],
        ["https://dashboards.example.org/campaign-returns"],
    ),
    "Can I rely on the dashboard today?": (
        [found("campaign kind:dashboard"), about("health")],
        [f"{DASHBOARD} is at risk.", "root cause: landing/signups", "owners Marketing"],
    ),
    "Is there a table that I should stop using?": (
        [found("status:deprecated kind:table"), about("show")],
        ["Warning: It is deprecated", "Use sql://mart.cities instead"],
    ),
    "Who deprecated it, and when?": (
        [found("status:deprecated kind:table"), about("history")],
        ['by ada: "Deprecate files/reports/umsatz.csv"'],
    ),
    "Which tables have no owner?": ([("sparql", {"name": "unowned"})], ["6 rows: path", '"sql://mart.buyers"']),
    "Which table has the most rows?": ([("sparql", {"query": COUNT})], ['- "shop/main/order_lines" | 120']),
}


def unanswered(assistant):
    """What was said to each question that it did not answer, or not briefly."""
    wrong = {}
    for question, (steps, expected) in QUESTIONS.items():
        said = []
        for tool, arguments in steps:
            given = {k: re.search(r"\n- (\S+)", said[-1])[1] if it is FIRST else it for k, it in arguments.items()}
            said.append(getattr(assistant, tool)(**given))
        is_short = len(said) <= 3 and sum(map(len, said)) <= 4000 and "INCOMPLETE" not in said[-1]
        if not (is_short and all(each in said[-1] for each in expected)):
            wrong[question] = "\n".join(said)
    return wrong
