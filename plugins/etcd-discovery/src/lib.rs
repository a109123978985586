//! The type `etcd-discovery`.

mod checks;
mod send;
#[cfg(test)]
mod tests;
mod token;

mortise_sdk::export! {
    name: "etcd-discovery",
    types: [token::TOKEN],
    capabilities: { hosts: &["discovery.etcd.io"], exec: true },
}
