"""Descriptions as HTML and as plain text."""

import html

import pytest

from kglake.io.markdown import as_html, as_plain

REL = 'rel="noreferrer nofollow"'


@pytest.mark.parametrize(
    "text",
    [
        "order_id and customer_id, __index_level_0__, _N_",
        "price*qty*tax, 2**10 or 2**20, a * b * c, (a+b)*c + d*(e)",
        "count(*) and max(*), *.csv or data.*, logs/*/x/*.csv, sales_* and *_raw",
        '<b>bold</b> <script>alert(1)</script> <img src="x" onerror="alert(1)"> array<struct<a:int>>',
        r"\\server\share\_raw, ^\d+\.\d+$",
        "# of orders",
        "> 0 if refunded",
        "see orders.py and arr[0](x)",
        "[a](javascript:alert(1)) [b](JaVaScRiPt:x) [c](data:text/html,x) [d](//host.example) [e](/\\host.example)",
        "![a](data:image/png;base64,AAAA) <vbscript:x> [f](file:///etc/hosts)",
    ],
)
def test_signs_in_names_and_formulas_and_all_that_is_unsafe_stay_text(text):
    assert as_html(text).strip() == f"<p>{html.escape(text)}</p>"
    assert as_plain(text) == text


@pytest.mark.parametrize(
    ("text", "rendered", "plain"),
    [
        ("**Net** *sum* of `a_b`", "<strong>Net</strong> <em>sum</em> of <code>a_b</code>", "Net sum of a_b"),
        ("_not final_, **a**/**b**", "<em>not final</em>, <strong>a</strong>/<strong>b</strong>", "not final, a/b"),
        ("one\ntwo", "one<br>\ntwo", "one two"),
        ("[terms](/glossary)", f'<a href="/glossary" {REL}>terms</a>', "terms"),
        ("at https://w.example/a_b.", f'<a href="https://w.example/a_b" {REL}>', "at https://w.example/a_b."),
        ("![plan](https://w.example/p.png)", f'<p><a href="https://w.example/p.png" {REL}>plan</a></p>', "plan"),
        ("[![ci](https://a.example)](https://b.example)", f'<a href="https://b.example" {REL}>ci</a>', "ci"),
        ("# Use\n- a\n- b", "<h3>Use</h3>\n<ul>\n<li>a</li>", "Use a b"),
        ("|n|\n|-:|\n|1|", '<td class="align-right">1</td>', "n 1"),
        ("```\n<x> *a*\n```", "<pre><code>&lt;x&gt; *a*\n</code></pre>", "<x> *a*"),
    ],
)
def test_markdown_is_rendered(text, rendered, plain):
    assert rendered in as_html(text)
    assert as_plain(text) == plain
