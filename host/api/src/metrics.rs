//! Counts, in Prometheus's text format. No label's value comes from a request's path.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use axum::http::Method;
use mortise_model::locked;
use mortise_service::{Health, HealthState};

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
    /// By deployment.
    pub health: BTreeMap<String, Health>,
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
        let counts = fmt::from_fn(|f| self.counts().write(f, gauges)).to_string();
        format!("{counts}{}", fmt::from_fn(|f| write_health(f, &gauges.health)))
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        locked(&self.0)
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

/// What is sampled on machines and of checks, each with its family, its unit's worth and its help.
const SAMPLED: [(&str, &str, f64, &str); 5] = [
    ("cpu", "mortise_machine_cpu_ratio", 100.0, "The share of its processors' time that is busy"),
    ("load", "mortise_machine_load1", 1.0, "Its load over the last minute"),
    ("memory", "mortise_machine_memory_ratio", 100.0, "The share of its memory that is in use"),
    ("disk", "mortise_machine_disk_ratio", 100.0, "The share of its fullest disk that is in use"),
    ("ready_ms", "mortise_check_duration_seconds", 1000.0, "How long its last `ready` check took"),
];

/// What is stale is left out, so that Prometheus sees it end.
fn write_health(f: &mut fmt::Formatter<'_>, health: &BTreeMap<String, Health>) -> fmt::Result {
    let name = family(f, "mortise_watch_timestamp_seconds", "gauge", "When a server last looked")?;
    let mut resources = Vec::new();
    for (deployment, health) in health {
        writeln!(f, "{name}{{deployment=\"{deployment}\"}} {}", health.at.0.as_second())?;
        for resource in health.resources.iter().filter(|_| !health.stale) {
            let address = resource
                .name
                .as_str()
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n");
            resources
                .push((format!("deployment=\"{deployment}\",resource=\"{address}\""), resource));
        }
    }
    let name =
        family(f, "mortise_resource_up", "gauge", "Whether it answers and passes its check")?;
    for (labels, resource) in &resources {
        if !matches!(resource.state, HealthState::Unknown | HealthState::Off) {
            writeln!(f, "{name}{{{labels}}} {}", u8::from(resource.state == HealthState::Healthy))?;
        }
    }
    for (metric, name, unit, help) in SAMPLED {
        family(f, name, "gauge", help)?;
        for (labels, resource) in &resources {
            resource
                .metrics
                .get(metric)
                .iter()
                .try_for_each(|it| writeln!(f, "{name}{{{labels}}} {}", *it / unit))?;
        }
    }
    let name = family(f, "mortise_resource_metric", "gauge", "What its plugin reports")?;
    for (labels, resource) in &resources {
        for (metric, value) in
            resource.metrics.iter().filter(|(it, _)| SAMPLED.iter().all(|own| own.0 != *it))
        {
            writeln!(f, "{name}{{{labels},metric=\"{metric}\"}} {value}")?;
        }
    }
    Ok(())
}

fn family<'a>(
    f: &mut fmt::Formatter<'_>,
    name: &'a str,
    kind: &str,
    help: &str,
) -> Result<&'a str, fmt::Error> {
    writeln!(f, "# HELP {name} {help}.\n# TYPE {name} {kind}").map(|()| name)
}
