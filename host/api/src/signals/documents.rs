//! What objects publish for their deployment's machines to read.

use std::sync::Arc;

use mortise_model::store::Store;
use mortise_model::{Json, ObjectId};
use mortise_service::Result;

use crate::records::Records;

pub struct Documents(Records<Json>);

impl Documents {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self(Records::new(store, "documents"))
    }

    pub async fn put(&self, deployment: &str, owner: &ObjectId, document: &Json) -> Result<()> {
        self.0.put(&key(deployment, owner), document).await
    }

    pub async fn get(&self, deployment: &str, owner: &ObjectId) -> Result<Option<Json>> {
        self.0.get(&key(deployment, owner)).await
    }

    pub async fn all(&self, deployment: &str) -> Result<Vec<Json>> {
        let all = self.0.all(&format!("{deployment}/")).await?;
        Ok(all.into_iter().map(|(_, document)| document).collect())
    }

    /// It writes nothing for an object that has published nothing.
    pub async fn remove(&self, deployment: &str, owner: &ObjectId) -> Result<()> {
        match self.get(deployment, owner).await? {
            Some(_) => self.0.delete(&key(deployment, owner)).await,
            None => Ok(()),
        }
    }
}

fn key(deployment: &str, owner: &ObjectId) -> String {
    format!("{deployment}/{owner}")
}
