policies:
  no-pii-in-exports:
    description: Exports go to other companies, who may not have personal data.
    when: {zone: export}
    never: {tag: pii}
  certified-is-described:
    when: {status: certified}
    needs: description
