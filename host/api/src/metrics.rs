//! Counts, in Prometheus's text format. No label's value comes from a client.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::Method;

/// In seconds.
const BUCKETS: [f64; 11] = [0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

/// Each map is keyed by a series' labels.
#[derive(Default)]
struct Counts {
    requests: BTreeMap<String, u64>,
    durations: BTreeMap<String, Histogram>,
    webhook_attempts: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Histogram {
    at_most: [u64; BUCKETS.len()],
    count: u64,
    sum: f64,
}

/// What is read when it is asked for, and not counted along the way.
pub struct Gauges {
    pub active_runs: usize,
    pub open_streams: usize,
    /// By status.
    pub deployments: BTreeMap<String, u64>,
}

impl Metrics {
    pub fn request(&self, method: &Method, route: Option<&str>, status: u16, took: Duration) {
        let known = [Method::GET, Method::POST, Method::DELETE].contains(method);
        let method = if known { method.as_str() } else { "other" };
        let labels = format!("method=\"{method}\",route=\"{}\"", route.unwrap_or("other"));
        let mut counts = self.counts();
        *counts.requests.entry(format!("{labels},status=\"{status}\"")).or_default() += 1;
        let histogram = counts.durations.entry(labels).or_default();
        histogram.count += 1;
        histogram.sum += took.as_secs_f64();
        for (count, bound) in histogram.at_most.iter_mut().zip(BUCKETS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn webhook_attempt(&self, outcome: &'static str) {
        *self.counts().webhook_attempts.entry(format!("outcome=\"{outcome}\"")).or_default() += 1;
    }

    pub fn render(&self, gauges: &Gauges) -> String {
        fmt::from_fn(|f| self.counts().write(f, gauges)).to_string()
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Counts {
    fn write(&self, f: &mut fmt::Formatter<'_>, gauges: &Gauges) -> fmt::Result {
        let name = family(f, "mortise_runs_active", "gauge", "Runs under way in this process")?;
        writeln!(f, "{name} {}", gauges.active_runs)?;

        let name = family(f, "mortise_event_streams", "gauge", "Event streams that are open")?;
        writeln!(f, "{name} {}", gauges.open_streams)?;

        let name = family(f, "mortise_deployments", "gauge", "Deployments in the store")?;
        for (status, count) in &gauges.deployments {
            writeln!(f, "{name}{{status=\"{status}\"}} {count}")?;
        }

        let name = family(f, "mortise_webhook_attempts_total", "counter", "Messages sent")?;
        for (labels, count) in &self.webhook_attempts {
            writeln!(f, "{name}{{{labels}}} {count}")?;
        }

        let name = family(f, "mortise_http_requests_total", "counter", "Requests answered")?;
        for (labels, count) in &self.requests {
            writeln!(f, "{name}{{{labels}}} {count}")?;
        }

        let help = "Time until an answer began";
        let name = family(f, "mortise_http_request_duration_seconds", "histogram", help)?;
        for (labels, Histogram { at_most, count, sum }) in &self.durations {
            for (count, bound) in at_most.iter().zip(BUCKETS) {
                writeln!(f, "{name}_bucket{{{labels},le=\"{bound}\"}} {count}")?;
            }
            writeln!(f, "{name}_bucket{{{labels},le=\"+Inf\"}} {count}")?;
            writeln!(f, "{name}_sum{{{labels}}} {sum}\n{name}_count{{{labels}}} {count}")?;
        }
        Ok(())
    }
}

fn family<'a>(
    f: &mut fmt::Formatter<'_>,
    name: &'a str,
    kind: &str,
    help: &str,
) -> Result<&'a str, fmt::Error> {
    writeln!(f, "# HELP {name} {help}.\n# TYPE {name} {kind}").map(|()| name)
}
