//! A web server on loopback, which stands in for a cloud's identity service.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::Response;
use http::HeaderMap;

use crate::rig::text;

#[derive(Clone)]
pub struct Asked {
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Web {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Web {
    /// `answer` is also given the request's number, from 1.
    pub async fn start(answer: impl Fn(&Asked, usize) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let web = Self { url, asked: Arc::default() };
        let (log, answer) = (web.asked.clone(), Arc::new(answer));
        let handle = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = text(&axum::body::to_bytes(body, usize::MAX).await.unwrap());
            let asked = Asked { path: head.uri.to_string(), headers: head.headers, body };
            let mut log = log.lock().unwrap();
            log.push(asked.clone());
            answer(&asked, log.len())
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        web
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}
