use axum::response::Html;

use crate::text_of;

async fn markdown(html: &str) -> String {
    text_of(Html(html.to_owned())).await.unwrap()
}

#[tokio::test]
async fn a_page_becomes_readable_markdown_with_links_that_can_be_fetched() {
    let html = r##"<!doctype html><title>The  guide</title><style>p{}</style>
        <nav><a href="/">Home</a></nav><script>track()</script>
        <h2>Start<a href="#start"></a></h2>
        <p>Read <a href="next?x=(1)">the <b>next</b> page</a> &amp; <a href="javascript:x()">more</a>.
        <img alt="A graph" src="data:image/png;base64,AAAA"><img src="dot.gif"></p>
        <ul><li>one<li>two</ul>
        <pre><code class="language-rust">if a &lt; b {
    <a href="/go">go</a>();
}</code></pre>
        <table><tr><th>Key<th>Value<tr><td>a<td>1</table><footer>Legal</footer>"##;
    let expected = "# The guide\n\n## Start\n\n\
        Read [the **next** page](SITE/a/next?x=%281%29) \\& more. (image: A graph)\n\n\
        - one\n- two\n\n```rust\nif a < b {\n    go();\n}\n```\n\n\
        | Key | Value |\n| - | - |\n| a | 1 |";
    assert_eq!(markdown(html).await, expected);
}

#[tokio::test]
async fn the_main_element_is_preferred_unless_it_is_empty() {
    let base = r#"<base href="/v2/"><p>Banner<main><h1>Real</h1><a href="x">x</a></main>"#;
    assert_eq!(markdown(base).await, "# Real\n\n[x](SITE/v2/x)");
    let shell = "<main> </main><noscript><p>Needs scripts</p></noscript>";
    assert_eq!(markdown(shell).await, "Needs scripts");
}

#[tokio::test]
async fn a_table_without_headers_keeps_its_rows_and_one_for_layout_keeps_its_blocks() {
    assert_eq!(markdown("<table><tr><td>1<td>2<tr><td>3<td>4</table>").await, "1 | 2\n\n3 | 4");
    let layout = "<table><tr><td>Menu<td><h2>Title</h2><p>Text</table>";
    assert_eq!(markdown(layout).await, "Menu\n\n## Title\n\nText");
}

#[tokio::test]
async fn other_text_passes_through_and_binary_is_named() {
    let cases: [(&str, &[u8], &str); _] = [
        ("application/json", br#"{"a": "<b>_"}"#, r#"{"a": "<b>_"}"#),
        ("application/vnd.api+json", b"[]", "[]"),
        ("text/plain", b"\xef\xbb\xbf<p>a</p>\r\n", "<p>a</p>\r\n"),
        ("Text/HTML; charset=\"ISO-8859-1\"", b"<p>caf\xe9", "café"),
        ("text/html ; charset=", b"<p>a</p>", "a"),
        ("image/png; name=my cat.png", b"\x89PNG", "[image/png, 4 bytes: binary, not shown]"),
        ("application/xhtml+xml", b"<p>a</p>", "a"),
        ("application/pdf", b"%PDF\0", "[application/pdf, 5 bytes: binary, not shown]"),
    ];
    for (kind, body, expected) in cases {
        assert_eq!(text_of(([("content-type", kind)], body)).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_page_is_decoded_as_its_meta_tag_says_unless_the_header_or_a_bom_says_otherwise() {
    let cases: [(&str, &[u8], &str); _] = [
        ("text/html", b"<script></script><meta charset=Shift_JIS>\x93\xfa\x96\x7b", "日本"),
        (
            "text/html",
            b"<META HTTP-EQUIV='content-type' CONTENT='text/html; charset=gb2312'>\xd6\xd0",
            "中",
        ),
        ("text/html", b"<meta charset=nonsense><meta charset=latin1>caf\xe9", "café"),
        ("text/html", b"<!-- <meta charset=latin1> -->caf\xc3\xa9", "café"),
        ("text/html", b"<meta charset=utf-16>caf\xc3\xa9", "café"),
        ("text/html", b"\xef\xbb\xbf<meta charset=latin1>caf\xc3\xa9", "café"),
        ("text/html; charset=utf-8", b"<meta charset=latin1>caf\xc3\xa9", "café"),
        ("text/plain", b"<meta charset=latin1>\xc3\xa9", "<meta charset=latin1>é"),
    ];
    for (kind, body, expected) in cases {
        assert_eq!(text_of(([("content-type", kind)], body)).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn nesting_is_followed_up_to_the_limit_and_refused_past_it() {
    for tag in ["<div>", "<blockquote>", "<b>"] {
        assert!(markdown(&(tag.repeat(250) + "deep")).await.contains("deep"));
        for depth in [300, 500_000] {
            let error = text_of(Html(tag.repeat(depth))).await.unwrap_err().to_string();
            assert!(error.contains("nesting depth"), "{error}");
        }
    }
}

#[tokio::test]
async fn small_pages_do_not_swell_into_huge_ones() {
    let ragged = format!("<table><tr>{}{}", "<th>h".repeat(1000), "<tr><td>d".repeat(1000));
    let quoted = "<blockquote>".repeat(200) + &"line<br>".repeat(1000);
    for html in [ragged, quoted] {
        assert!(markdown(&html).await.len() < 5 * html.len());
    }

    let attributes: String = (0..100).map(|n| format!(" a{n}")).collect();
    let unclosed: String = (0..20).map(|n| format!("<b id={n}{attributes}>")).collect();
    let copied = format!("<p>{unclosed}{}", "<p>x".repeat(100_000));
    let error = text_of(Html(copied)).await.unwrap_err().to_string();
    assert!(error.ends_with("elements and attributes"), "{error}");
}
