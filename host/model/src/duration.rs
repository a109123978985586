//! Lengths of time such as `90s` and `1h30m`.

use std::time::Duration;

/// In milliseconds. `ms` comes before `m`, which starts it.
const UNITS: [(&str, u64); 5] =
    [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000), ("d", DAY)];
const DAY: u64 = 86_400_000;

/// None unless it is above zero, and short enough to add to any clock.
pub fn parse(text: &str) -> Option<Duration> {
    let (mut rest, mut total) = (text.trim(), 0_u64);
    while !rest.is_empty() {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let (unit, scale) = UNITS.iter().find(|(unit, _)| after.starts_with(unit))?;
        total = total.checked_add(digits.parse::<u64>().ok()?.checked_mul(*scale)?)?;
        rest = after[unit.len()..].trim_start();
    }
    (1..=366 * DAY).contains(&total).then(|| Duration::from_millis(total))
}

/// As `parse` reads it, in the largest units.
pub fn spell(time: Duration) -> String {
    let mut rest = u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
    let part = |(unit, scale): &(&str, u64)| {
        let count = rest / scale;
        rest %= scale;
        (count > 0).then(|| format!("{count}{unit}"))
    };
    UNITS.iter().rev().filter_map(part).collect()
}
