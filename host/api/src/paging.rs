//! Listings, a page at a time.

use mortise_service::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MOST_PER_PAGE: usize = 1000;

/// Part of a listing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. Null on the last.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: String,
    pub limit: Limit,
}

/// The most items to give.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "usize")]
#[schemars(inline, extend("minimum" = 1, "maximum" = MOST_PER_PAGE))]
pub struct Limit(usize);

impl Limit {
    /// As near to `wanted` as one page can be.
    pub fn near(wanted: usize) -> Self {
        Self(wanted.clamp(1, MOST_PER_PAGE))
    }

    pub fn get(self) -> usize {
        self.0
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<usize> for Limit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        if (1..=MOST_PER_PAGE).contains(&limit) {
            Ok(Self(limit))
        } else {
            Err(format!("it must be from 1 to {MOST_PER_PAGE}"))
        }
    }
}

impl Paging {
    /// Fills a page with the items that pass `keep`. `fetch` gives up to a number of items whose
    /// keys sort after a key. A cursor is always the key of an item that was kept, so it tells
    /// nothing of those that were not.
    pub(crate) async fn fill<T, Fetched>(
        &self,
        fetch: impl Fn(String, usize) -> Fetched,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Page<T>>
    where
        Fetched: Future<Output = Result<Vec<(String, T)>>>,
    {
        let limit = self.limit.get();
        let mut kept = Vec::new();
        let mut after = self.cursor.clone();
        while kept.len() <= limit {
            let batch = fetch(after.clone(), limit + 1).await?;
            let exhausted = batch.len() <= limit;
            if let Some((key, _)) = batch.last() {
                after.clone_from(key);
            }
            kept.extend(batch.into_iter().filter(|(_, item)| keep(item)));
            if exhausted {
                break;
            }
        }
        let next = (kept.len() > limit).then(|| kept[limit - 1].0.clone());
        Ok(Page { items: kept.into_iter().take(limit).map(|(_, item)| item).collect(), next })
    }
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn pages_of_every_size_give_each_kept_item_once() {
        let fetch = |after: String, limit| async move {
            let all = (0..30).map(|number| (format!("{number:02}"), number));
            Ok(all.filter(|(key, _)| *key > after).take(limit).collect())
        };
        for limit in 1..=12 {
            let mut paging = Paging { cursor: String::new(), limit: Limit::near(limit) };
            let mut seen = Vec::new();
            loop {
                let page = paging.fill(fetch, |number| number % 7 < 2).await.unwrap();
                assert!(!page.items.is_empty() && page.items.len() <= limit);
                seen.extend(page.items);
                let Some(next) = page.next else { break };
                paging.cursor = next;
            }
            assert_eq!(seen, [0, 1, 7, 8, 14, 15, 21, 22, 28, 29]);
        }
    }
}
