//! What all pages share. Users' text enters a page or a picture only through [`escape`].

/// Text that stays text in HTML and XML, in an element or in a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", u32::from(letter)),
            // XML has no way to write most of these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// [`escape`], after cutting the text to at most `letters`.
pub fn clip(text: &str, letters: usize) -> String {
    match text.chars().nth(letters) {
        Some(_) => escape(&text.chars().take(letters - 1).chain(['…']).collect::<String>()),
        None => escape(text),
    }
}

pub fn percent(rate: f64) -> String {
    format!("{:.1}%", 100.0 * rate)
}

/// A table of cells that are already markup.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header: String = header.iter().map(|name| format!("<th>{}</th>", name.as_ref())).collect();
    let row = |cells: Vec<String>| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"));
    let rows: String = rows.into_iter().map(row).collect();
    format!("<div class=\"wide\"><table><tr>{header}</tr>\n{rows}</table></div>\n")
}

/// A bar of `share` of the full length, for a table's cell.
pub fn bar(share: f64, colour: &str) -> String {
    format!("<span class=\"bar\" style=\"width:{:.0}px;background:{colour}\"></span>", 160.0 * share)
}

/// A whole page. `title` is plain text, and `body` is markup.
pub fn page(title: &str, body: &str) -> String {
    let (title, style, version) = (escape(title), include_str!("page.css"), env!("CARGO_PKG_VERSION"));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}<footer>entrotree {version}</footer>
</body>
</html>
"#
    )
}
