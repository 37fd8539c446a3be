//! The fields of a query string or a form.
//!
//! Names and keys travel in the query, never in the path, where browsers and proxies would rewrite `..` and `%2F`.
//! So all pages are siblings, and relative links work wherever the dashboard is mounted.

use std::collections::BTreeMap;

use evenkeel_core::JobId;

use crate::fault::Fault;

/// An empty field counts as absent.
#[derive(Debug, Clone, Default)]
pub(crate) struct Params(BTreeMap<String, String>);

impl Params {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        Self::of(form_urlencoded::parse(encoded).into_owned())
    }

    fn of(fields: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(fields.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        self.get(name).unwrap_or_default().to_owned()
    }

    pub(crate) fn require(&self, name: &str) -> Result<&str, Fault> {
        self.get(name).ok_or_else(|| Fault::invalid(format!("the request lacks `{name}`")))
    }

    /// Reads `42`, or `#42` as the pages show it.
    pub(crate) fn job_id(&self, name: &str) -> Result<JobId, Fault> {
        let typed = self.require(name)?;
        let id = typed.trim().trim_start_matches('#').parse();
        id.map_err(|_| Fault::invalid(format!("{typed:?} is not a job's id: give a whole number")))
    }

    pub(crate) fn worker_id(&self, name: &str) -> Result<i64, Fault> {
        let typed = self.require(name)?;
        typed.trim().parse().map_err(|_| Fault::invalid(format!("{typed:?} is not a worker's id: give a whole number")))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub(crate) fn without(&self, names: &[&str]) -> Self {
        Self::of(self.0.clone().into_iter().filter(|(name, _)| !names.contains(&name.as_str())))
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// The address of `page` with these fields, some of them replaced.
    pub(crate) fn link(&self, page: &str, changes: &[(&str, &str)]) -> String {
        let kept = self.0.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let mut fields: Vec<_> = kept.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        fields.extend(changes);
        link(page, &fields)
    }
}

/// What a form has sent. Each of its rows begins with a field `setting`, and the button that was pressed is in its own row.
#[derive(Debug, Clone)]
pub(crate) struct Form {
    pub(crate) fields: Params,
    pub(crate) rows: Vec<Params>,
}

impl Form {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        let mut rows: Vec<Vec<(String, String)>> = Vec::new();
        for field in form_urlencoded::parse(encoded).into_owned() {
            match rows.last_mut() {
                Some(row) if field.0 != "setting" || row.iter().all(|(name, _)| name != "setting") => row.push(field),
                _ => rows.push(vec![field]),
            }
        }
        Self { fields: Params::parse(encoded), rows: rows.into_iter().map(Params::of).collect() }
    }

    pub(crate) fn row(&self, setting: &str) -> Option<&Params> {
        self.rows.iter().find(|row| row.get("setting") == Some(setting))
    }
}

pub(crate) fn link(page: &str, fields: &[(&str, &str)]) -> String {
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
}
