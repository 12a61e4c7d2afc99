# kglake schema set governance examples/policies.yaml
policies:
  pii-needs-an-owner:
    when: {tag: pii}
    needs: owner
  no-pii-in-exports:
    applies_to: [tables, files]
    when: {zone: export}
    never: {tag: pii}
  certified-is-sound:
    when: {status: certified}
    needs: description
    never: {source: {status: deprecated}}
