# What the REST reference says of all operations. See descriptions.py.

about:
  Arguments: >-
    A GET takes its arguments in the URL, and a POST takes them in a JSON body. A route that takes files reads a
    multipart form. In a URL or a form, write a list or a mapping as JSON. Leave out an optional argument that you do not
    need: an empty filter is refused, so that an unset variable cannot widen an answer.
  Naming a table or a field: >-
    A REF names a resource. It is a path such as `shop/raw/customers.csv`, or an IRI. A field's REF is its table's path,
    `#` and its name, as in `shop/raw/customers.csv#email`, with dots for a nested field. In a URL, write the `#` as `%23`,
    as in `shop/raw/customers.csv%23email`. Otherwise your client cuts off the field's name, and the answer is about
    the whole table. A JSON body needs no escape.
  Long lists: >-
    A long list comes in pages of up to 1,000 `items`. Pass each page's `next_cursor` back as `cursor` until it is null.
  Tokens and errors: >-
    If the catalog has accounts, send the header `Authorization: Bearer TOKEN`. A failure comes as
    `application/problem+json`, with a `code` for programs and a `detail` for people.

shared:
  ref: The resource's REF, such as `shop/raw/customers.csv#email`. In a URL, write the `#` as `%23`.
  tag: A tag's label or IRI.
  at: A commit or a time, to read the catalog as it was then.
  cursor: The `next_cursor` of the page before. Leave it out for the first page.
  limit: The most items to give in one page.
  dry_run: Say what would change, and store nothing.
  message: Why the change is made. It is kept in the history.
  file_name: What error messages call the text.

steps:
  /writes/cancel:
    ticket: The value of the request's `Kglake-Ticket` header.
    age_seconds: How long ago the request was sent.
