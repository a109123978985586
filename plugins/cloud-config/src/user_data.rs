//! From a config to user data, and to all that is wrong with it.

use std::collections::HashMap;

use mortise_sdk::{Finding, Request, Severity, Target};

use crate::config::Config;
use crate::mime::{self, Encoding};
use crate::part::{Part, Reader};

pub struct Built {
    /// Without the parts that are wrong or unknown.
    pub user_data: String,
    pub limit: usize,
    pub findings: Vec<Finding>,
}

impl Built {
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

pub fn build<C, S>(config: &Config, request: &Request<C, S>) -> Built {
    let (mut parts, mut findings) = (Vec::new(), Vec::new());
    for (index, entry) in config.parts.iter().enumerate() {
        match (Reader { index, request, warnings: &mut findings }).read(entry) {
            Ok(part) => parts.extend(part),
            Err(error) => findings.push(*error),
        }
    }
    findings.extend(conflicts(&parts));

    let limit = config.limit.unwrap_or_else(|| usual_limit(&request.target));
    let user_data = mime::fitted(&parts, Encoding::Base64, limit);
    if user_data.len() > limit && request.is_known("/limit") {
        let least = if request.unknown.is_empty() { "" } else { "at least " };
        findings.push(too_large(&format!("{least}{}", user_data.len()), limit, &parts));
    }
    Built { user_data, limit, findings }
}

pub fn usual_limit(target: &Target) -> usize {
    match target.provider.as_str() {
        // Nova counts 65,535 characters of base64.
        "openstack" => 65_535 / 4 * 3,
        _ => 16_384,
    }
}

fn too_large(size: &str, limit: usize, parts: &[Part]) -> Finding {
    let message =
        format!("the user data has {size} bytes even compressed, and the limit is {limit}");
    let largest = parts.iter().max_by_key(|part| part.content.len());
    Finding::error("user-data-too-large", message)
        .help("move this, its largest part, to a `file` or `script` resource `on` the machine")
        .at(largest.map_or("/parts".into(), |part| format!("/parts/{}", part.index)))
}

/// cloud-init keeps the first of two values that it cannot join, and says nothing.
fn conflicts(parts: &[Part]) -> Vec<Finding> {
    let (mut first, mut findings) = (HashMap::new(), Vec::new());
    for part in parts {
        for setting in &part.settings {
            let (index, value) = first.entry(&setting.keys).or_insert((part.index, &setting.value));
            if **value != setting.value {
                let message = format!(
                    "`{}` has another value in `parts[{index}]`, which is the one that counts",
                    setting.keys.join(".")
                );
                let finding = Finding::warning("conflicting-setting", message);
                findings.push(finding.help("set it once").at(format!("/parts/{}", part.index)));
            }
        }
    }
    findings
}
