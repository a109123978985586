//! One of the store's collections, with values of one type.

use std::marker::PhantomData;
use std::sync::Arc;

use mortise_model::store::{Record, Store};
use mortise_service::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::paging::{Page, Paging};

#[derive(Clone)]
pub struct Records<T> {
    store: Arc<dyn Store>,
    collection: &'static str,
    values: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Records<T> {
    pub fn new(store: &Arc<dyn Store>, collection: &'static str) -> Self {
        Self { store: store.clone(), collection, values: PhantomData }
    }

    pub async fn get(&self, key: &str) -> Result<Option<T>> {
        let value = self.store.get(self.collection, key).await?;
        value.map(|value| self.decode(key, &value)).transpose()
    }

    pub async fn put(&self, key: &str, value: &T) -> Result<()> {
        Ok(self.store.put(self.collection, encode(key, value)).await?)
    }

    /// Whether the key was free. If it was not, nothing is written.
    pub async fn put_new(&self, key: &str, value: &T) -> Result<bool> {
        Ok(self.store.put_new(self.collection, encode(key, value)).await?.is_none())
    }

    pub async fn delete(&self, key: &str) -> Result<()> {
        Ok(self.store.delete(self.collection, key).await?)
    }

    pub async fn scan(&self, prefix: &str, after: &str, limit: usize) -> Result<Vec<(String, T)>> {
        let records = self.store.scan(self.collection, prefix, after, limit).await?;
        records
            .into_iter()
            .map(|Record { key, value }| self.decode(&key, &value).map(|value| (key, value)))
            .collect()
    }

    /// Every record whose key starts with `prefix`.
    pub async fn all(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        const BATCH: usize = 500;
        let mut all: Vec<(String, T)> = Vec::new();
        loop {
            let after = all.last().map(|(key, _)| key.clone()).unwrap_or_default();
            let batch = self.scan(prefix, &after, BATCH).await?;
            let exhausted = batch.len() < BATCH;
            all.extend(batch);
            if exhausted {
                return Ok(all);
            }
        }
    }

    pub async fn page(
        &self,
        prefix: &str,
        paging: &Paging,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Page<T>> {
        paging
            .fill(|after, limit| async move { self.scan(prefix, &after, limit).await }, keep)
            .await
    }

    fn decode(&self, key: &str, value: &[u8]) -> Result<T> {
        serde_json::from_slice(value).map_err(|_| {
            let message = format!("the store's record `{}/{key}` cannot be read", self.collection);
            Error::new(ErrorKind::Unavailable, message)
                .help("if a newer release of Mortise wrote it, use that release")
        })
    }
}

fn encode(key: &str, value: &impl Serialize) -> Record {
    let value = serde_json::to_vec(value).expect("a record has only strings for keys");
    Record { key: key.to_owned(), value }
}
