groups:
  - name: desk
    owner: {name: Front desk, email: desk@example.org}

sources:
  - name: landing
    tables:
      - name: members
        config:
          meta:
            external_location: "landing/{name}.csv"
          loaded_at_field: cast(joined as timestamp)
          freshness:
            error_after: {count: 1, period: day}
        columns:
          - name: email
            config:
              tags: [pii]

seeds:
  - name: loans
    columns:
      - name: title
        data_tests: [not_null]
      - name: member_id
        data_tests:
          - relationships:
              arguments: {to: "ref('members')", field: id}

models:
  - name: members
    config:
      meta: {owner: Records}
    columns:
      - name: id
        data_tests: [unique]
  - name: reminders
    config:
      group: desk
    latest_version: 2
    versions:
      - v: 1
        deprecation_date: 2099-06-30
      - v: 2

exposures:
  - name: overdue
    label: Overdue loans
    type: dashboard
    url: https://bi.example.org/overdue
    description: Who owes what.
    maturity: high
    owner: {name: Circulation, email: circulation@example.org}
    depends_on: ["ref('reminders')"]
