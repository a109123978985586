//! Columns.

use super::text::{Line, dim};

pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Line; N]>,
) -> Vec<Line> {
    aligned(std::iter::once(headings.map(dim)).chain(rows))
}

pub fn aligned<const N: usize>(rows: impl IntoIterator<Item = [Line; N]>) -> Vec<Line> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let join = |row: [Line; N]| {
        let cells = row.into_iter().zip(widths);
        cells.fold(Line::default(), |line, (cell, width)| line.and(cell.padded(width + 2)))
    };
    rows.into_iter().map(join).collect()
}
