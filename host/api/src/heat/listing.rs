//! Heat's ways to filter, sort and page a list.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use mortise_model::Json;

use super::fault::{Fault, Result};
use crate::app::Shared;
use crate::http::extract;

pub const PAGING: [&str; 4] = ["limit", "marker", "sort_dir", "sort_keys"];

/// The names by which a query may filter or sort, each with the field of a row that it means.
pub type Columns = [(&'static str, &'static str)];

/// A name may come more than once.
pub struct Query(Vec<(String, String)>);

impl FromRequestParts<Shared> for Query {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        Ok(Self(extract::Query::from_request_parts(parts, app).await?.0))
    }
}

pub fn flag(name: &str, text: &str) -> Result<bool> {
    let wrong = |_| Fault::bad_request(format!("`{name}` must be true or false"));
    text.to_lowercase().parse().map_err(wrong)
}

impl Query {
    /// A filter that was passed over would make a list look like an answer to it.
    pub fn allow(&self, columns: &Columns, others: &[&[&str]]) -> Result<()> {
        let known: Vec<_> = columns.iter().map(|(name, _)| *name).chain(others.concat()).collect();
        match self.0.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => Err(Fault::bad_request(format!(
                "this list has no filter `{name}`\nhelp: choose from `{}`",
                known.join("`, `")
            ))),
            None => Ok(()),
        }
    }

    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let given = self.0.iter().filter(move |(key, value)| key == name && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    pub fn text<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.text(name).map(|text| flag(name, text)).transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        let wrong = |_| Fault::bad_request(format!("`{name}` must be a whole number"));
        self.text(name).map(|text| text.parse().map_err(wrong)).transpose()
    }

    /// Whether the row has one of the values asked for, in each column that has any.
    pub fn admits(&self, columns: &Columns, row: &Json) -> bool {
        columns.iter().all(|(name, field)| {
            let value = row[field].as_str().unwrap_or_default();
            let (verb, stage) = value.split_once('_').unwrap_or_default();
            let fits = |wanted: &str| match name.rsplit('_').next() {
                Some("action") => wanted.eq_ignore_ascii_case(verb),
                Some("status") => [value, stage].iter().any(|it| wanted.eq_ignore_ascii_case(it)),
                _ => wanted == value,
            };
            self.text(name).is_none() || self.all(name).any(fits)
        })
    }

    /// `rows` come oldest first, and by default go newest first. The marker may be a row that
    /// `keep` has ceased to admit.
    pub fn page(
        &self,
        columns: &Columns,
        mut rows: Vec<Json>,
        keep: impl Fn(&Json) -> bool,
    ) -> Result<Vec<Json>> {
        let field = |key: &str| {
            let column = columns.iter().find(|(name, _)| *name == key).map(|(_, field)| *field);
            column.ok_or_else(|| Fault::bad_request(format!("this list has no sort key `{key}`")))
        };
        let fields = self.all("sort_keys").map(field).collect::<Result<Vec<_>>>()?;
        rows.sort_by(|a, b| {
            fields.iter().map(|it| a[it].as_str()).cmp(fields.iter().map(|it| b[it].as_str()))
        });
        match self.text("sort_dir") {
            Some("asc") => {}
            Some("desc") | None => rows.reverse(),
            Some(_) => return Err(Fault::bad_request("`sort_dir` must be `asc` or `desc`")),
        }
        let start = match self.text("marker") {
            None => 0,
            Some(marker) => {
                let at = rows.iter().position(|row| row["id"] == marker);
                at.ok_or_else(|| Fault::bad_request("`marker` is the ID of nothing in this list"))?
                    + 1
            }
        };
        let limit = self.number("limit")?.unwrap_or(usize::MAX);
        Ok(rows.into_iter().skip(start).filter(keep).take(limit).collect())
    }
}
