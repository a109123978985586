//! How busy a machine is, from Linux's `/proc` and from `df`.

use mortise_model::machine::{Ticks, Vitals};

pub(crate) fn parse(lines: &str) -> Vitals {
    let numbers = |label: &'static str| {
        let labelled = lines.lines().filter_map(move |line| line.strip_prefix(label));
        labelled.map(|rest| {
            rest.split_whitespace().map_while(|it| it.parse().ok()).collect::<Vec<f64>>()
        })
    };
    let first = |label| numbers(label).next()?.first().copied().filter(|it| it.is_finite());
    let share = |part: f64, all: f64| Some(100.0 * part / all).filter(|it| it.is_finite());
    // Guests' time is in the first two as well. Waiting for a disk counts as idle.
    let ticks = |all: Vec<f64>| {
        let (idle, all) = (all.get(3..5)?.iter().sum::<f64>(), all.iter().take(8).sum::<f64>());
        Some(Ticks { busy: (all - idle) as u64, all: all as u64 })
    };
    let memory = first("MemTotal:").zip(first("MemAvailable:"));
    let disks = numbers("disk ").filter_map(|it| share(*it.first()?, it.first()? + it.get(1)?));
    Vitals {
        ticks: numbers("cpu ").next().and_then(ticks),
        load: first("load "),
        memory: memory.and_then(|(all, free)| share(all - free, all)),
        disk: disks.reduce(f64::max),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_is_read_and_one_that_is_missing_spoils_no_other() {
        let lines = "cpu  10 0 5 70 10 1 1 3 4 0\nload 0.50\nMemTotal: 1000 kB\n\
                     MemAvailable: 250 kB\ndisk Used Available\ndisk 10 90\ndisk 30 70\n";
        let ticks = Some(Ticks { busy: 20, all: 100 });
        let whole = Vitals { ticks, load: Some(0.5), memory: Some(75.0), disk: Some(30.0) };
        assert_eq!(parse(lines), whole);
        let only_disk = Vitals { disk: Some(50.0), ..Vitals::default() };
        assert_eq!(parse("cpu  1\nload NaN\nMemTotal: 0\nMemAvailable: 0\ndisk 1 1"), only_disk);
    }
}
