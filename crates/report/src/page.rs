//! A page of text, tables and figures.

use crate::Figure;

/// Text as it must be written in HTML, between tags or in a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace(|c: char| c.is_control() && c != '\n', " ")
}

fn element(tag: &str, attributes: &str, text: &str) -> String {
    format!("<{tag}{attributes}>{}</{tag}>", escape(text))
}

/// Rows of cells under a header. The first column names the rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    /// The columns' titles.
    pub header: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
    /// A row to set apart.
    pub marked: Option<usize>,
}

impl Table {
    /// A table with no row marked.
    pub fn new<S: ToString>(
        header: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let header = header.into_iter().map(|title| title.to_string()).collect();
        Self { header, rows: rows.into_iter().collect(), marked: None }
    }
}

/// A page that is written from top to bottom.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    sections: Vec<String>,
    body: String,
}

impl Page {
    /// What every page starts with.
    pub const START: &str = "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), sections: Vec::new(), body: String::new() }
    }

    fn add(&mut self, html: String) -> &mut Self {
        self.body += &html;
        self.body.push('\n');
        self
    }

    /// Starts a section, to which the top of the page links.
    pub fn section(&mut self, title: &str) -> &mut Self {
        self.sections.push(title.into());
        self.add(element("h2", &format!(" id=\"s{}\"", self.sections.len()), title))
    }

    /// A heading within a section.
    pub fn heading(&mut self, title: &str) -> &mut Self {
        self.add(element("h3", "", title))
    }

    /// A paragraph.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.add(element("p", "", text))
    }

    /// A paragraph that stands out as a main result.
    pub fn finding(&mut self, text: &str) -> &mut Self {
        self.add(element("p", " class=\"finding\"", text))
    }

    /// A paragraph that stands out as a reason for doubt.
    pub fn warning(&mut self, text: &str) -> &mut Self {
        self.add(element("p", " class=\"finding warning\"", text))
    }

    /// Text whose lines and spaces are kept.
    pub fn listing(&mut self, text: &str) -> &mut Self {
        self.add(element("pre", "", text))
    }

    /// Names, each with its value.
    pub fn facts(&mut self, facts: &[(&str, String)]) -> &mut Self {
        let pair =
            |(name, value): &(&str, String)| element("dt", "", name) + &element("dd", "", value);
        self.add(format!("<dl>{}</dl>", facts.iter().map(pair).collect::<String>()))
    }

    /// A table, which scrolls sideways where the screen is too narrow.
    pub fn table(&mut self, table: &Table) -> &mut Self {
        let cells = |tag: &str, cells: &[String]| -> String {
            cells.iter().map(|cell| element(tag, "", cell)).collect()
        };
        let mut rows = format!("<tr>{}</tr>", cells("th", &table.header));
        for (index, row) in table.rows.iter().enumerate() {
            let class = if table.marked == Some(index) { " class=\"marked\"" } else { "" };
            rows += &format!("\n<tr{class}>{}</tr>", cells("td", row));
        }
        self.add(format!("<div class=\"scroll\" tabindex=\"0\"><table>{rows}</table></div>"))
    }

    /// Figures side by side, up to three in a row.
    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) -> &mut Self {
        let drawn = |figure: Figure| {
            format!(
                "\n<figure>{}{}</figure>",
                element("figcaption", "", &figure.caption),
                figure.svg()
            )
        };
        let figures: Vec<_> = figures.into_iter().map(drawn).collect();
        self.add(format!("<div class=\"figures\">{}</div>", figures.concat()))
    }

    /// The whole document.
    pub fn html(&self) -> String {
        let link = |(index, title): (usize, &String)| {
            element("a", &format!(" href=\"#s{}\"", index + 1), title)
        };
        format!(
            "{}\
             {}\n<style>\n{}</style>\n</head>\n<body>\n{}\n<nav>{}</nav>\n{}</body>\n</html>\n",
            Self::START,
            element("title", "", &self.title),
            include_str!("page.css"),
            element("h1", "", &self.title),
            self.sections.iter().enumerate().map(link).collect::<String>(),
            self.body,
        )
    }
}
