//! The names in a query. Prometheus answers a misspelt one with no data, and not with an error.

const KEYWORDS: [&str; 6] = ["and", "or", "unless", "offset", "bool", "Inf"];
const BEFORE_LABELS: [&str; 4] = ["by", "without", "on", "ignoring"];

#[derive(Default)]
pub(crate) struct Names<'a> {
    /// Each metric, with its matchers.
    pub(crate) selectors: Vec<&'a str>,
    /// What the query groups or joins by.
    pub(crate) labels: Vec<&'a str>,
}

impl<'a> Names<'a> {
    pub(crate) fn in_query(mut query: &'a str) -> Self {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut names = Self::default();
        while let Some(start) = query.find(is_in_word) {
            let from_word = &query[start..];
            let (word, rest) = from_word.split_at(from_word.find(|c| !is_in_word(c)).unwrap_or(from_word.len()));
            query = rest;
            let is_function = rest.starts_with('(') || rest.starts_with(" by ") || rest.starts_with(" without ");
            if BEFORE_LABELS.contains(&word) {
                let (list, after) = rest.split_once(')').unwrap();
                names.labels.extend(list.split(|c| !is_in_word(c)).filter(|label| !label.is_empty()));
                query = after;
            } else if !is_function && !KEYWORDS.contains(&word) && !word.starts_with(char::is_numeric) {
                let end = if rest.starts_with('{') { from_word.find('}').unwrap() + 1 } else { word.len() };
                names.selectors.push(&from_word[..end]);
                query = &from_word[end..];
            }
        }
        names
    }
}

#[test]
fn every_metric_and_label_of_a_query_is_found() {
    let names = Names::in_query(r#"sum by (a, b) (rate(one{c=~"d|e"}[5m] offset 1h)) > 0.5 unless on (f) two"#);
    assert_eq!(names.selectors, [r#"one{c=~"d|e"}"#, "two"]);
    assert_eq!(names.labels, ["a", "b", "f"]);
}
